import { join } from "node:path";
import { withLock } from "../host/lock.js";
import type { Environment } from "../lib/environment.js";
import { InputError } from "../lib/errors.js";
import { claudeLogin } from "./claude/login.js";
import { codexLogin } from "./codex/login.js";
import type { Account, Login, ModelAccess } from "./login.js";
import type { Tool } from "./rules/agents.js";

export const LOGINS: Record<Tool, Login> = { claude: claudeLogin, codex: codexLogin };

/** A token with less than this left is renewed before it is used. */
const RENEW_BEFORE_MS = 60_000;

/** Finds a tool's credentials, or throws an `InputError` that says how to provide them. */
export async function modelAccess(tool: Tool, env: Environment): Promise<ModelAccess> {
  await LOGINS[tool].requireSupported(env);
  const access = await LOGINS[tool].read(env);
  if (!/^https?:\/\//.test(access.baseUrl) || !URL.canParse(access.baseUrl)) {
    throw new InputError(
      `The gateway for ${tool} is "${access.baseUrl}". Set its _BASE_URL variable to an http:// or https:// address.`,
    );
  }
  if (!Object.values(access.headers).every((value) => /^[ -~]+$/.test(value)))
    throw new InputError(`The credential for ${tool} has a line break or a character that no key has. Copy it again.`);
  return access;
}

export function isStale({ login }: ModelAccess): boolean {
  return login?.expiresAt != null && login.expiresAt - Date.now() < RENEW_BEFORE_MS;
}

/** The same, with a stale login renewed. */
export async function freshAccess(tool: Tool, env: Environment): Promise<ModelAccess> {
  const access = await modelAccess(tool, env);
  return isStale(access) ? renewLogin(tool, access, env) : access;
}

/**
 * Replaces a login's token, unless another turn or the owner's own session has done so. If that fails the old token is
 * returned: the request that is made with it tells a network that is down from a login that has ended.
 */
export async function renewLogin(tool: Tool, stale: ModelAccess, env: Environment): Promise<ModelAccess> {
  const login = LOGINS[tool];
  await withLock(join(login.folder(env), ".story-develop-renewal.lock"), async () => {
    if ((await login.read(env)).secrets[0] === stale.secrets[0]) await login.renew(stale, env);
  }).catch(() => {});
  return modelAccess(tool, env);
}

/** Empty for a key, and for a vendor that has nothing to say. */
export async function loadAccount(tool: Tool, access: ModelAccess, env: Environment): Promise<Account> {
  return (access.login && (await LOGINS[tool].account?.(access, env))) ?? {};
}
