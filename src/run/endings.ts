import { ApplicationFailure } from "@temporalio/activity";
import { RUN_ENDED } from "../workflows/contract.js";
import type { Ending } from "./rules/endings.js";
import { findPause, type RunRecord } from "./rules/record.js";

/** The error that a step throws to stop its run. */
export function runEnded(ending: Ending): ApplicationFailure {
  return ApplicationFailure.nonRetryable(ending.summary, RUN_ENDED, ending);
}

export function findEnding(error: unknown): Ending | undefined {
  return error instanceof ApplicationFailure && error.type === RUN_ENDED ? (error.details?.[0] as Ending) : undefined;
}

/** Stops the run if the operator has paused it. */
export function throwIfPaused(run: RunRecord): void {
  const pause = findPause(run);
  if (pause) throw runEnded(pause);
}

/**
 * For an optional turn: returns the ending if that turn failed. Any other error would stop the coder too, so it is
 * rethrown.
 */
export function toFailedEnding(error: unknown): Ending {
  const ending = findEnding(error);
  if (ending?.status !== "failed") throw error;
  return ending;
}
