import { dirname, join } from "node:path";
import { parse } from "ini";
import { userHome } from "../host/home.js";
import { isLocalhost } from "../lib/allowlist.js";
import { type Environment, NPM_TOKEN_NAME } from "../lib/environment.js";
import type { Tree } from "../lib/file-tree.js";
import type { Needs } from "../sandbox/rules/needs.js";
import {
  basic,
  type Registry,
  readSettings,
  registryAt,
  type SourceReader,
  STAND_IN,
  withoutLogins,
} from "./registry.js";
import { type Entry, YARN_ALIAS, yarnEntries, yarnrcFor } from "./yarn.js";

const PUBLIC = "https://registry.npmjs.org/";
const REGISTRY_KEY = /^(?:@[^:\s]+:)?registry$/;
const LOGIN_KEY = /^(\/\/.+):(?:_authToken|_auth|_password|username)$/;
const VARIABLE = /\$\{(\w+)(?:\?|:?-[^}]*)?\}/g;
const MAX_REPO_FILES = 20;

function entriesIn(text: string): Entry[] {
  return Object.entries(parse(text)).filter(
    (entry): entry is Entry =>
      typeof entry[1] === "string" &&
      (REGISTRY_KEY.test(entry[0]) || LOGIN_KEY.test(entry[0]) || entry[0] === "cafile"),
  );
}

const listVariables = (entries: readonly Entry[]) =>
  entries.flatMap((entry) => [...entry.join(" ").matchAll(VARIABLE)].map(([, name]) => name ?? ""));

/** What a commit's .npmrc files say about registries. A token that is written out there needs no broker. */
export async function readProjectNpmrc(tree: Tree): Promise<Needs["npmrc"]> {
  const paths = tree.paths.filter(
    (path) => /(?:^|\/)\.npmrc$/.test(path) && !/(?:^|\/)(?:node_modules|fixtures?|tests?)\//.test(path),
  );
  const texts = await Promise.all(paths.slice(0, MAX_REPO_FILES).map((path) => tree.text(path)));
  return texts
    .flatMap((text) => entriesIn(text ?? ""))
    .flatMap(([key, value]): Entry[] =>
      REGISTRY_KEY.test(key)
        ? [[key, withoutLogins(value)]]
        : LOGIN_KEY.test(key) && value.includes("${")
          ? [[key, value]]
          : [],
    );
}

async function hostEntries(env: Environment, problems: string[] = []): Promise<Entry[]> {
  const given = Object.entries(env).flatMap(([name, value]): Entry[] => {
    const key = /^npm_config_(.+)/i.exec(name)?.[1];
    return key && value ? [[key.startsWith("//") ? key : key.toLowerCase(), value]] : [];
  });
  const file = new Map(given).get("userconfig") ?? join(userHome(env), ".npmrc");
  const global = new Map(given).get("globalconfig") ?? join(dirname(process.execPath), "../etc/npmrc");
  const inFiles = (await Promise.all([global, file].map(readSettings))).flatMap(entriesIn);
  return [...(await yarnEntries(env, problems)), ...inFiles, ...given];
}

/** The variables that the user's .npmrc and .yarnrc.yml take their tokens from. */
export async function npmVariables(env: Environment): Promise<string[]> {
  return listVariables(await hostEntries(env));
}

export const npmSources: SourceReader = async (env, { npmrc }) => {
  const problems: string[] = [];
  const expanded = (entries: readonly Entry[], mayName: RegExp) =>
    entries.flatMap((entry): Entry[] => {
      if (!listVariables([entry]).every((name) => env[name] && mayName.test(name))) return [];
      return [entry.map((part) => part.replace(VARIABLE, (_, name: string) => env[name]?.trim() ?? "")) as Entry];
    });
  const own = new Map(expanded(await hostEntries(env, problems), /./));
  const repos = expanded(npmrc, NPM_TOKEN_NAME);
  const namedIn = (entries: Iterable<Entry>) =>
    [...entries].flatMap(([key, value]) => (REGISTRY_KEY.test(key) ? registryAt(value) : []));
  const named = [{ url: PUBLIC }, { url: YARN_ALIAS }, ...namedIn(own), ...namedIn(repos)];
  const logins = new Map([...own, ...repos]);
  const brokered = [...new Set([...logins.keys()].flatMap((key) => LOGIN_KEY.exec(key)?.[1] ?? []))].flatMap(
    (prefix): Registry[] => {
      // A login names no scheme. It is used only for a host that packages come from.
      const scheme = named
        .map(({ url }) => new URL(url))
        .find(({ host }) => `${prefix}/`.startsWith(`//${host}/`))?.protocol;
      const authorization = authorizationAt(prefix, logins);
      return scheme && authorization ? registryAt(scheme + prefix).map(({ url }) => ({ url, authorization })) : [];
    },
  );
  for (const entry of npmrc) {
    const [prefix, [name]] = [LOGIN_KEY.exec(entry[0])?.[1], listVariables([entry])];
    if (!prefix || !name || authorizationAt(prefix, logins)) continue;
    const why = NPM_TOKEN_NAME.test(name) ? "is not set" : "a repo may not ask for. Put that line in your own ~/.npmrc";
    problems.push(`The repo's .npmrc takes the token for ${prefix.slice(2)} from ${name}, which ${why}.`);
  }

  const mirrors = [...own].flatMap(([key, value]): Entry[] =>
    REGISTRY_KEY.test(key) ? [[key, withoutLogins(value)]] : [],
  );
  const mirror = withoutLogins(own.get("registry") ?? "").replace(/\/$/, "");
  // pnpm and yarn refuse an .npmrc that names a variable which is not set.
  const standIns = listVariables(npmrc.filter(([key]) => LOGIN_KEY.test(key))).filter((name) =>
    /TOKEN|AUTH|PASS|KEY|SECRET|PAT$/.test(name),
  );
  return {
    registries: [
      ...[{ url: PUBLIC }, ...namedIn(own), ...brokered],
      // One on localhost is likely to be started by the repo's own tests.
      ...namedIn(repos).filter(({ url }) => !isLocalhost(new URL(url).hostname)),
      ...brokered.flatMap((each) => (each.url === PUBLIC ? { ...each, url: YARN_ALIAS } : [])),
    ],
    env: {
      ...Object.fromEntries(standIns.map((name) => [name, STAND_IN])),
      ...(mirror && { COREPACK_NPM_REGISTRY: mirror, YARN_NPM_REGISTRY_SERVER: mirror }),
    },
    homeFiles: {
      // Each sandbox's HOME is new, so npm would look for a newer npm every time that it ran.
      ".npmrc": [...mirrors, ["update-notifier", "false"]].map(([key, value]) => `${key}=${value}\n`).join(""),
      ...(mirrors.length > 0 && { ".yarnrc.yml": yarnrcFor(mirrors) }),
    },
    caFiles: [own.get("cafile") ?? []].flat(),
    problems: [...new Set(problems)],
  };
};

function authorizationAt(prefix: string, logins: ReadonlyMap<string, string>): string | undefined {
  const [token, auth, user, password] = ["_authToken", "_auth", "username", "_password"].map((key) =>
    logins.get(`${prefix}:${key}`),
  );
  if (token) return `Bearer ${token}`;
  // Yarn takes a login as it is typed, too.
  if (auth) return `Basic ${auth.includes(":") ? Buffer.from(auth).toString("base64") : auth}`;
  return user && password ? basic(user, Buffer.from(password, "base64").toString()) : undefined;
}
