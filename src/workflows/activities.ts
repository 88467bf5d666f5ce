import {
  ActivityCancellationType,
  ActivityFailure,
  type ActivityOptions,
  isCancellation,
  proxyActivities,
  rootCause,
} from "@temporalio/workflow";
import type { Activities } from "../activities/index.js";
import { type QueueKind, taskQueue } from "./contract.js";

/** A host's activities on one of its queues, labelled for the Web UI. */
export function activitiesOn(host: string, kind: QueueKind, summary: string): Activities {
  return proxyActivities<Activities>({ ...OPTIONS, taskQueue: taskQueue(host, kind), summary });
}

export const OPTIONS: ActivityOptions = {
  // The supervisor holds each turn's real deadline. This only has to be longer than any of them.
  startToCloseTimeout: "30 days",
  // How long a dead worker goes unnoticed. Taking a slow one for dead costs nothing: the retry adopts its job.
  heartbeatTimeout: "6 seconds",
  // Paid tries are bounded by the run's own record, and unexpected errors by the activities. This bounds lost workers,
  // and each time that a laptop sleeps counts as one.
  retry: { initialInterval: "1 second", backoffCoefficient: 1, maximumAttempts: 1000 },
  // A cancelled run is reported only when its sandboxes are gone.
  cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
};

/** Why an activity failed. Anything else, a cancellation included, is thrown on. */
export function getFailureCause(error: unknown): string {
  if (isCancellation(error) || !(error instanceof ActivityFailure)) throw error;
  return rootCause(error) ?? error.message;
}

export function isAlreadyStarted(error: unknown): boolean {
  return error instanceof Error && error.name === "WorkflowExecutionAlreadyStartedError";
}
