import type { Environment } from "../lib/environment.js";
import { getErrorMessage, InputError, UnreachableError } from "../lib/errors.js";
import { canonicaliseHost } from "./detect.js";
import { type Forge, getHttpStatus } from "./forge.js";
import { getSiteHostname } from "./forge-kind.js";
import { ForgeHttp, getRateLimitWait } from "./http.js";
import { FORGES } from "./registry.js";
import type { ForgeRef } from "./rules/ref.js";

/** The environment variables from which any forge reads its address and token. */
export const FORGE_VARIABLES = Object.values(FORGES).flatMap(({ variables }) => variables);

export interface ForgeAccess {
  forge: Forge;
  token: string;
  /** Whether git may send the token to this host. */
  serves(hostname: string): boolean;
}

/** Returns undefined if there is no token. */
export async function openForge(
  ref: ForgeRef,
  env: Environment,
  http: Pick<ForgeHttp, "for"> = new ForgeHttp(),
): Promise<ForgeAccess | undefined> {
  const kind = FORGES[ref.kind];
  const token = await kind.findToken(ref, env);
  if (!token) return undefined;
  return {
    forge: await kind.connect(ref, token, http.for(env, token)),
    token,
    serves: (hostname) => canonicaliseHost(hostname) === canonicaliseHost(getSiteHostname(ref.apiUrl)),
  };
}

export function buildMissingTokenError(ref: ForgeRef, otherwise = "; or pass --no-pr for a local branch"): InputError {
  const { label, tokenHelp } = FORGES[ref.kind];
  return new InputError(`origin is on ${label} and there is no token for it. Set ${tokenHelp}${otherwise}.`);
}

/** Throws an `InputError` unless the forge is reachable and would accept a PR from this token. */
export async function checkForge(ref: ForgeRef, forge: Forge): Promise<void> {
  const { label, tokenHelp } = FORGES[ref.kind];
  const obstacle = await forge.obstacle().catch((error: unknown) => {
    if (getRateLimitWait(error) !== undefined) throw error;
    const status = getHttpStatus(error);
    if (status === undefined || status >= 500)
      throw new UnreachableError(
        `${label} does not answer at ${ref.apiUrl}: ${getErrorMessage(error)}. Check the address, or pass --no-pr.`,
      );
    return status === 404
      ? "the repository does not exist, or the token cannot see it"
      : `the token was refused (${getErrorMessage(error)})`;
  });
  if (obstacle)
    throw new InputError(
      `Cannot open a PR on ${ref.owner}/${ref.repo}: ${obstacle}. Set ${tokenHelp}; or pass --no-pr.`,
    );
}
