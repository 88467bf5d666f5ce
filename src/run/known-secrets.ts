import { readLoginSecrets } from "../engines/access.js";
import type { Environment } from "../lib/environment.js";
import { listSecrets, redactAll } from "../lib/secrets.js";
import { readHostRegistries } from "../registries/index.js";
import { listRegistrySecrets, type Registry } from "../registries/registry.js";

/** The credentials that this host holds for a run: in its environment, in the agent CLIs' logins, and for registries. */
export async function readKnownSecrets(env: Environment, registries: readonly Registry[] = []): Promise<string[]> {
  const logins = await readLoginSecrets(env);
  return [...new Set([...listSecrets(env), ...logins, ...registries.flatMap(listRegistrySecrets)])];
}

/** Redacts known secrets from text that a person wrote, before it is stored or sent. People do paste their keys. */
export async function withoutSecrets<T>(data: T, env: Environment): Promise<T> {
  return redactAll(data, await readKnownSecrets(env, await readHostRegistries(env)));
}
