import { join } from "node:path";
import { withLock } from "../host/lock.js";
import { type Environment, pickNamedVariables, pickRunVariables } from "../lib/environment.js";
import { InputError } from "../lib/errors.js";
import { ENGINES } from "./index.js";
import type { Account, Login, ModelAccess } from "./login.js";
import { DEFAULT_MODEL, type Tool } from "./rules/agents.js";

/** A token that expires sooner than this is renewed before it is used. */
const RENEW_BEFORE_MS = 60_000;

/** Finds a tool's credentials for a model, or throws an `InputError` that says how to provide them. */
export async function readModelAccess(tool: Tool, env: Environment, model = DEFAULT_MODEL): Promise<ModelAccess> {
  const login = await ENGINES[tool].loadLogin();
  await login.requireSupported?.(env);
  const access = await login.read(env, model === DEFAULT_MODEL ? undefined : model);
  if (!/^https?:\/\//.test(access.baseUrl) || !URL.canParse(access.baseUrl)) {
    throw new InputError(
      `The gateway for ${tool} is "${access.baseUrl}". Set its _BASE_URL variable to an http:// or https:// address.`,
    );
  }
  if (!Object.values(access.headers).every((value) => /^[ -~]+$/.test(value)))
    throw new InputError(`The credential for ${tool} has a line break or a character that no key has. Copy it again.`);
  return access;
}

/** Like `readModelAccess`, but first renews a login that is about to expire. */
export async function readFreshAccess(tool: Tool, env: Environment, model?: string): Promise<ModelAccess> {
  const access = await readModelAccess(tool, env, model);
  const isStale = (access.login?.expiresAt ?? Infinity) - Date.now() < RENEW_BEFORE_MS;
  return isStale ? renewLogin(tool, access, env) : access;
}

/**
 * Replaces a login's token, unless another turn or the owner's own session already has. If renewal fails, the old token
 * is returned, because a request made with it will show whether the network is down or the login has ended.
 */
export async function renewLogin(tool: Tool, stale: ModelAccess, env: Environment): Promise<ModelAccess> {
  const login = await ENGINES[tool].loadLogin();
  const { renewal } = login;
  if (!renewal) return stale;
  await withLock(join(renewal.getFolder(env), ".story-develop-renewal.lock"), async () => {
    if ((await login.read(env)).secrets[0] === stale.secrets[0]) await renewal.renew(stale, env);
  }).catch(() => {});
  return readModelAccess(tool, env);
}

/** Asks the vendor about a login's account. The result is empty for an API key, and if the vendor has no such API. */
export async function loadAccount(tool: Tool, access: ModelAccess, env: Environment): Promise<Account> {
  const login = await ENGINES[tool].loadLogin();
  return access.login && login.readAccount ? login.readAccount(access, env) : {};
}

/** Lists the environment variables from which any engine reads its credentials. */
export async function listLoginVariables(env: Environment): Promise<string[]> {
  // An engine's broken settings are reported when a role uses that engine, and must not stop the others.
  const lists = (await loadLogins()).map((login) => login.listVariables(env).catch(() => []));
  return (await Promise.all(lists)).flat();
}

/** The part of the environment in which a tool's credential is renewed or fetched. */
export async function readHostEnvironment(tool: Tool, env: Environment): Promise<Environment> {
  return { ...pickRunVariables(env), ...(await pickLoginVariables(tool, env)) };
}

/** The variables from which a tool reads its credentials. */
export async function pickLoginVariables(tool: Tool, env: Environment): Promise<Environment> {
  return pickNamedVariables(env, await (await ENGINES[tool].loadLogin()).listVariables(env));
}

/** Lists the files in which any engine may keep a credential, both in its default folder and in the configured one. */
export async function listLoginFiles(env: Environment): Promise<string[]> {
  return (await loadLogins()).flatMap((login) => [{ HOME: env.HOME }, env].flatMap(login.listSecretFiles));
}

/** Lists the secrets in every engine's credentials as they are stored, whether or not they are still valid. */
export async function readLoginSecrets(env: Environment): Promise<string[]> {
  const readings = (await loadLogins()).flatMap((login) => [
    login.read(env).then(({ secrets }) => secrets),
    login.listOtherSecrets?.(env) ?? [],
  ]);
  return (await Promise.allSettled(readings)).flatMap((result) => (result.status === "fulfilled" ? result.value : []));
}

function loadLogins(): Promise<Login[]> {
  return Promise.all(Object.values(ENGINES).map((engine) => engine.loadLogin()));
}
