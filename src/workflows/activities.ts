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

/**
 * Every activity answers from the run directory when it is repeated, so a timeout costs nothing: the retry adopts the
 * running job. Paid tries are bounded by the run's record, and unexpected errors by `wrapActivity`. `maximumAttempts`
 * bounds lost workers, and each time that a laptop sleeps counts as one.
 */
const POLICIES: Record<QueueKind | "daemon", Pick<ActivityOptions, "startToCloseTimeout" | "retry">> = {
  // A run cannot stop without these, so they never give up. The longest pushes a checkpoint.
  control: { startToCloseTimeout: "15 minutes", retry: { maximumInterval: "5 seconds" } },
  // A server that is in trouble is left longer and longer.
  remote: { startToCloseTimeout: "1 hour", retry: { maximumInterval: "1 minute", maximumAttempts: 200 } },
  // Clones, installs, and the checks on the base.
  setup: { startToCloseTimeout: "6 hours", retry: { maximumInterval: "10 seconds", maximumAttempts: 200 } },
  // The supervisor holds each job's own deadline. A finished job waits for the retry, so that comes soon.
  turns: { startToCloseTimeout: "24 hours", retry: { maximumInterval: "4 seconds", maximumAttempts: 1000 } },
  checks: { startToCloseTimeout: "6 hours", retry: { maximumInterval: "4 seconds", maximumAttempts: 1000 } },
  // The daemon may be restarted any number of times.
  daemon: { startToCloseTimeout: "1 hour", retry: { maximumInterval: "5 seconds" } },
};

/** A host's activities on one of its queues, labelled for the Web UI. */
export function activitiesOn(host: string, kind: QueueKind, summary: string): Activities {
  return proxyActivities<Activities>(buildActivityOptions(host, kind, summary));
}

export function buildActivityOptions(host: string, kind: QueueKind | "daemon", summary: string): ActivityOptions {
  return {
    ...POLICIES[kind],
    taskQueue: taskQueue(host, kind),
    summary,
    // How long a dead worker goes unnoticed.
    heartbeatTimeout: "6 seconds",
    // A cancelled run is reported only when its sandboxes are gone.
    cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
  };
}

/** Why an activity failed. Anything else, a cancellation included, is thrown on. */
export function getFailureCause(error: unknown): string {
  if (isCancellation(error) || !(error instanceof ActivityFailure)) throw error;
  return rootCause(error) ?? error.message;
}

export function isAlreadyStarted(error: unknown): boolean {
  return error instanceof Error && error.name === "WorkflowExecutionAlreadyStartedError";
}
