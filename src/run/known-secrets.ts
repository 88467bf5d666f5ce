import { readLoginSecrets } from "../engines/access.js";
import type { Environment } from "../lib/environment.js";
import { redactAll, secretsIn } from "../lib/secrets.js";
import { hostRegistries } from "../registries/index.js";
import { listRegistrySecrets, type Registry } from "../registries/registry.js";

/** The credentials that this host holds for a run: in its environment, in the agent CLIs' logins, and for registries. */
export async function knownSecrets(env: Environment, registries: readonly Registry[] = []): Promise<string[]> {
  const logins = await readLoginSecrets(env);
  return [...new Set([...secretsIn(env), ...logins, ...registries.flatMap(listRegistrySecrets)])];
}

/** Redacts known secrets from text that a person wrote, before it is stored or sent. People do paste their keys. */
export async function withoutSecrets<T>(data: T, env: Environment): Promise<T> {
  return redactAll(data, await knownSecrets(env, await hostRegistries(env)));
}
