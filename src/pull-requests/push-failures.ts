import { getHttpStatus } from "../forges/forge.js";
import { WORKFLOW_SCOPE_FIX } from "../forges/github/index.js";
import { getRateLimitWait } from "../forges/http.js";
import { throwIfCancelled } from "../host/cancellation.js";
import { isDiskFull } from "../host/disk.js";
import { getErrorMessage } from "../lib/errors.js";
import type { StepOf } from "../run/rules/steps.js";

export type Shipped = Pick<StepOf<"delivery">, "pr" | "notices" | "pushed" | "dispositions">;

/** A delivery that failed. */
export interface Stuck {
  reason: string;
  pushed: boolean;
  /** The failure may be temporary, because the forge did not refuse the request. */
  passing: boolean;
  /** The PR was closed, or its branch moved, while the run was working. */
  raced?: boolean;
}

/** Errors from git that a retry will not fix. */
const REFUSED =
  /rejected|denied|\b40[134]\b|Authentication|does not descend|not found|not appear to be a git repository|Host key verification|could not read Username/i;

const SERVER_ERROR = /Internal Server Error|error: 5\d\d|HTTP 5\d\d/i;

/** Whether a push that failed with this message is worth retrying. */
export function mayPass(message: string): boolean {
  return SERVER_ERROR.test(message) || !REFUSED.test(message);
}

export function toPushFailure(error: unknown): Stuck {
  throwIfCancelled();
  const message = getErrorMessage(error);
  if (getRateLimitWait(error) !== undefined || (isDiskFull(error) && !/remote:/.test(message))) throw error;
  const fix = /refusing to allow .* workflow/.test(message) ? `. ${WORKFLOW_SCOPE_FIX}, then deliver.` : "";
  const passing = mayPass(message);
  return {
    reason: `${passing ? "origin could not be reached" : "the push was refused"}: ${message}${fix}`,
    pushed: false,
    passing,
  };
}

/** Describes a failed call to the forge. A rate limit is rethrown, so that the caller can wait for it to reset. */
export function toForgeFailure(what: string, error: unknown, pushed: boolean): Stuck {
  throwIfCancelled();
  if (getRateLimitWait(error) !== undefined) throw error;
  return { reason: `${what}: ${getErrorMessage(error)}`, pushed, passing: (getHttpStatus(error) ?? 500) >= 500 };
}
