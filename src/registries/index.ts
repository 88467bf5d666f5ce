import type { Settings } from "../config/rules/table.js";
import type { Environment } from "../lib/environment.js";
import { type Needs, NO_NEEDS } from "../sandbox/rules/needs.js";
import { cargoSources } from "./cargo.js";
import { gitSources } from "./git.js";
import { goSources } from "./go.js";
import { mavenSources } from "./maven.js";
import { npmSources } from "./npm.js";
import { pythonSources } from "./python.js";
import { basic, type Registry, registryAt, type SourceReader, type Sources } from "./registry.js";

/** By the ecosystem's name. */
const READERS: Record<string, SourceReader> = {
  Node: npmSources,
  Python: pythonSources,
  Go: goSources,
  Rust: cargoSources,
  Java: mavenSources,
};

/** The mirrors and private registries that this host has for a repo's ecosystems, and those that its TOML names. */
export async function readPackageSources(
  { needs, settings }: { needs: Needs; settings: Pick<Settings, "registryTokens"> },
  env: Environment,
): Promise<Required<Sources>> {
  const read = await Promise.all(needs.ecosystems.flatMap((name) => READERS[name]?.(env, needs) ?? []));
  const all = [declared(settings.registryTokens, env), ...read, gitSources(needs.gitDependencies)];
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

/** Those of every ecosystem. */
export async function hostRegistries(env: Environment): Promise<Registry[]> {
  const read = await Promise.all(Object.values(READERS).map((reader) => reader(env, NO_NEEDS)));
  return read.flatMap((each) => each.registries);
}

function declared(tokens: Settings["registryTokens"], env: Environment): Sources {
  const entries = Object.entries(tokens).map(([address, name]) => ({ address, name, token: env[name]?.trim() }));
  return {
    registries: entries.flatMap(({ address, token }) => {
      const [user = "", ...password] = token?.split(":") ?? [];
      const authorization = token && (password.length > 0 ? basic(user, password.join(":")) : `Bearer ${token}`);
      return registryAt(address).map(({ url }) => ({ url, authorization }));
    }),
    problems: entries.flatMap(({ address, name, token }) =>
      token ? [] : `registry_tokens takes the token for ${address} from ${name}, which is not set.`,
    ),
  };
}
