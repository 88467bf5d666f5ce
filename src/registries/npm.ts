import { dirname, join } from "node:path";
import { parse } from "ini";
import { getUserHome } from "../host/home.js";
import { isLocalhost } from "../lib/allowlist.js";
import { type Environment, NPM_TOKEN_NAME } from "../lib/environment.js";
import type { Tree } from "../lib/file-tree.js";
import type { Needs } from "../sandbox/rules/needs.js";
import {
  buildBasicAuth,
  PLACEHOLDER_TOKEN,
  parseRegistry,
  type Registry,
  readSettings,
  type SourceReader,
  withoutLogins,
} from "./registry.js";
import { type Entry, readYarnEntries, renderYarnrc, YARN_ALIAS } from "./yarn.js";

const PUBLIC = "https://registry.npmjs.org/";
const REGISTRY_KEY = /^(?:@[^:\s]+:)?registry$/;
const LOGIN_KEY = /^(\/\/.+):(?:_authToken|_auth|_password|username)$/;
const VARIABLE = /\$\{(\w+)(?:\?|:?-[^}]*)?\}/g;
const MAX_REPO_FILES = 20;

function parseEntries(text: string): Entry[] {
  return Object.entries(parse(text)).filter(
    (entry): entry is Entry =>
      typeof entry[1] === "string" &&
      (REGISTRY_KEY.test(entry[0]) || LOGIN_KEY.test(entry[0]) || entry[0] === "cafile"),
  );
}

const listVariables = (entries: readonly Entry[]) =>
  entries.flatMap((entry) => [...entry.join(" ").matchAll(VARIABLE)].map(([, name]) => name ?? ""));

/** The registries in a commit's .npmrc files, and the logins that name a variable. A literal token needs no broker. */
export async function readProjectNpmrc(tree: Tree): Promise<Needs["npmrc"]> {
  const paths = tree.paths.filter(
    (path) => /(?:^|\/)\.npmrc$/.test(path) && !/(?:^|\/)(?:node_modules|fixtures?|tests?)\//.test(path),
  );
  const texts = await Promise.all(paths.slice(0, MAX_REPO_FILES).map((path) => tree.text(path)));
  return texts
    .flatMap((text) => parseEntries(text ?? ""))
    .flatMap(([key, value]): Entry[] =>
      REGISTRY_KEY.test(key)
        ? [[key, withoutLogins(value)]]
        : LOGIN_KEY.test(key) && value.includes("${")
          ? [[key, value]]
          : [],
    );
}

async function readHostEntries(env: Environment, problems: string[] = []): Promise<Entry[]> {
  const given = Object.entries(env).flatMap(([name, value]): Entry[] => {
    const key = /^npm_config_(.+)/i.exec(name)?.[1];
    return key && value ? [[key.startsWith("//") ? key : key.toLowerCase(), value]] : [];
  });
  const file = new Map(given).get("userconfig") ?? join(getUserHome(env), ".npmrc");
  const global = new Map(given).get("globalconfig") ?? join(dirname(process.execPath), "../etc/npmrc");
  const inFiles = (await Promise.all([global, file].map(readSettings))).flatMap(parseEntries);
  return [...(await readYarnEntries(env, problems)), ...inFiles, ...given];
}

/** The variables that the user's .npmrc and .yarnrc.yml take their tokens from. */
export async function listNpmVariables(env: Environment): Promise<string[]> {
  return listVariables(await readHostEntries(env));
}

export const readNpmSources: SourceReader = async (env, { npmrc }) => {
  const problems: string[] = [];
  const expand = (entries: readonly Entry[], mayName: RegExp) =>
    entries.flatMap((entry): Entry[] => {
      if (!listVariables([entry]).every((name) => env[name] && mayName.test(name))) return [];
      return [entry.map((part) => part.replace(VARIABLE, (_, name: string) => env[name]?.trim() ?? "")) as Entry];
    });
  const ofHost = new Map(expand(await readHostEntries(env, problems), /./));
  const ofRepo = expand(npmrc, NPM_TOKEN_NAME);
  const listRegistries = (entries: Iterable<Entry>) =>
    [...entries].flatMap(([key, value]) => (REGISTRY_KEY.test(key) ? parseRegistry(value) : []));
  const named = [{ url: PUBLIC }, { url: YARN_ALIAS }, ...listRegistries(ofHost), ...listRegistries(ofRepo)];
  const logins = new Map([...ofHost, ...ofRepo]);
  const brokered = [...new Set([...logins.keys()].flatMap((key) => LOGIN_KEY.exec(key)?.[1] ?? []))].flatMap(
    (prefix): Registry[] => {
      // A login's key has no scheme. It takes that of a registry on the same host, and is not used if there is none.
      const scheme = named
        .map(({ url }) => new URL(url))
        .find(({ host }) => `${prefix}/`.startsWith(`//${host}/`))?.protocol;
      const authorization = findAuthorization(prefix, logins);
      return scheme && authorization ? parseRegistry(scheme + prefix).map(({ url }) => ({ url, authorization })) : [];
    },
  );
  for (const entry of npmrc) {
    const [prefix, [name]] = [LOGIN_KEY.exec(entry[0])?.[1], listVariables([entry])];
    if (!prefix || !name || findAuthorization(prefix, logins)) continue;
    const why = NPM_TOKEN_NAME.test(name) ? "is not set" : "a repo may not ask for. Put that line in your own ~/.npmrc";
    problems.push(`The repo's .npmrc takes the token for ${prefix.slice(2)} from ${name}, which ${why}.`);
  }

  const mirrors = [...ofHost].flatMap(([key, value]): Entry[] =>
    REGISTRY_KEY.test(key) ? [[key, withoutLogins(value)]] : [],
  );
  const mirror = withoutLogins(ofHost.get("registry") ?? "").replace(/\/$/, "");
  // pnpm and yarn refuse an .npmrc that names a variable which is not set.
  const placeholders = listVariables(npmrc.filter(([key]) => LOGIN_KEY.test(key))).filter((name) =>
    /TOKEN|AUTH|PASS|KEY|SECRET|PAT$/.test(name),
  );
  return {
    registries: [
      ...[{ url: PUBLIC }, ...listRegistries(ofHost), ...brokered],
      // One on localhost is likely to be started by the repo's own tests.
      ...listRegistries(ofRepo).filter(({ url }) => !isLocalhost(new URL(url).hostname)),
      ...brokered.flatMap((each) => (each.url === PUBLIC ? { ...each, url: YARN_ALIAS } : [])),
    ],
    env: {
      ...Object.fromEntries(placeholders.map((name) => [name, PLACEHOLDER_TOKEN])),
      ...(mirror && { COREPACK_NPM_REGISTRY: mirror, YARN_NPM_REGISTRY_SERVER: mirror }),
    },
    homeFiles: {
      // Each sandbox has a new HOME, so npm would check for its own updates on every run.
      ".npmrc": [...mirrors, ["update-notifier", "false"]].map(([key, value]) => `${key}=${value}\n`).join(""),
      ...(mirrors.length > 0 && { ".yarnrc.yml": renderYarnrc(mirrors) }),
    },
    caFiles: [ofHost.get("cafile") ?? []].flat(),
    problems: [...new Set(problems)],
  };
};

function findAuthorization(prefix: string, logins: ReadonlyMap<string, string>): string | undefined {
  const [token, auth, user, password] = ["_authToken", "_auth", "username", "_password"].map((key) =>
    logins.get(`${prefix}:${key}`),
  );
  if (token) return `Bearer ${token}`;
  // Yarn also accepts `user:password` without base64.
  if (auth) return `Basic ${auth.includes(":") ? Buffer.from(auth).toString("base64") : auth}`;
  return user && password ? buildBasicAuth(user, Buffer.from(password, "base64").toString()) : undefined;
}
