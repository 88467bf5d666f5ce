import { ApplicationFailure } from "@temporalio/activity";
import type { Ending } from "../domain/run/endings.js";
import { pauseOf, type RunRecord } from "../domain/run/record.js";
import { RUN_ENDED } from "../workflows/contract.js";

/** Thrown by a step to stop its run. */
export function runEnded(ending: Ending): ApplicationFailure {
  return ApplicationFailure.nonRetryable(ending.summary, RUN_ENDED, ending);
}

/** A paused run begins nothing new. */
export function unlessPaused(run: RunRecord): void {
  const pause = pauseOf(run);
  if (pause) throw runEnded(pause);
}
