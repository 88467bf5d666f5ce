import { ApplicationFailure } from "@temporalio/activity";
import { RUN_ENDED } from "../workflows/contract.js";
import type { Ending } from "./rules/endings.js";
import { findPause, type RunRecord } from "./rules/record.js";

/** Thrown by a step to stop its run. */
export function runEnded(ending: Ending): ApplicationFailure {
  return ApplicationFailure.nonRetryable(ending.summary, RUN_ENDED, ending);
}

export function endingIn(error: unknown): Ending | undefined {
  return error instanceof ApplicationFailure && error.type === RUN_ENDED ? (error.details?.[0] as Ending) : undefined;
}

/** A paused run begins nothing new. */
export function unlessPaused(run: RunRecord): void {
  const pause = findPause(run);
  if (pause) throw runEnded(pause);
}

/** For a turn that a run can do without: the ending of one that failed. Trouble that the coder would have too is thrown on. */
export function failedEnding(error: unknown): Ending {
  const ending = endingIn(error);
  if (ending?.status !== "failed") throw error;
  return ending;
}
