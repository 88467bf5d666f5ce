import type { Settings } from "../config/rules/table.js";
import type { Environment } from "../lib/environment.js";
import { type Needs, NO_NEEDS } from "../sandbox/rules/needs.js";
import { readCargoSources } from "./cargo.js";
import { redirectGitDependencies } from "./git.js";
import { readGoSources } from "./go.js";
import { readMavenSources } from "./maven.js";
import { readNpmSources } from "./npm.js";
import { readPythonSources } from "./python.js";
import { buildBasicAuth, parseRegistry, type Registry, type SourceReader, type Sources } from "./registry.js";

/** The readers of mirrors and logins, by ecosystem name. An ecosystem with none uses its public registries. */
export const SOURCE_READERS: Record<string, SourceReader> = {
  Node: readNpmSources,
  Python: readPythonSources,
  Go: readGoSources,
  Rust: readCargoSources,
  Java: readMavenSources,
};

/** The mirrors and private registries that this host has for a repo's ecosystems, and those that its TOML names. */
export async function readPackageSources(
  { needs, settings }: { needs: Needs; settings: Pick<Settings, "registryTokens"> },
  env: Environment,
): Promise<Required<Sources>> {
  const read = await Promise.all(needs.ecosystems.flatMap((name) => SOURCE_READERS[name]?.(env, needs) ?? []));
  const all = [
    readDeclaredSources(settings.registryTokens, env),
    ...read,
    redirectGitDependencies(needs.gitDependencies),
  ];
  const registries = all.flatMap((each) => each.registries);
  const unusable = registries.filter(({ authorization = "" }) => /[^ -~]/.test(authorization));
  return {
    registries: registries.map((registry) => (unusable.includes(registry) ? { url: registry.url } : registry)),
    env: Object.assign({}, ...all.map((each) => each.env)),
    homeFiles: Object.assign({}, ...all.map((each) => each.homeFiles)),
    caFiles: all.flatMap((each) => each.caFiles ?? []),
    problems: [
      ...all.flatMap((each) => each.problems ?? []),
      ...unusable.map(({ url }) => `The token for ${url} has a character that no token has, and is not used.`),
    ],
  };
}

/** The registries that this host has configured, for every ecosystem. */
export async function readHostRegistries(env: Environment): Promise<Registry[]> {
  const read = await Promise.all(Object.values(SOURCE_READERS).map((reader) => reader(env, NO_NEEDS)));
  return read.flatMap((each) => each.registries);
}

function readDeclaredSources(tokens: Settings["registryTokens"], env: Environment): Sources {
  const entries = Object.entries(tokens).map(([address, name]) => ({ address, name, token: env[name]?.trim() }));
  return {
    registries: entries.flatMap(({ address, token }) => {
      const [user = "", ...password] = token?.split(":") ?? [];
      const authorization =
        token && (password.length > 0 ? buildBasicAuth(user, password.join(":")) : `Bearer ${token}`);
      return parseRegistry(address).map(({ url }) => ({ url, authorization }));
    }),
    problems: entries.flatMap(({ address, name, token }) =>
      token ? [] : `registry_tokens takes the token for ${address} from ${name}, which is not set.`,
    ),
  };
}
