import { ActivityCancellationType, type ActivityOptions, proxyActivities } from "@temporalio/workflow";
import type { Activities } from "../activities/index.js";
import { type Lane, taskQueue } from "./contract.js";

/** A host's activities on one of its queues, labelled for the Web UI. */
export function stepsOn(host: string, lane: Lane, summary: string): Activities {
  return proxyActivities<Activities>({ ...OPTIONS, taskQueue: taskQueue(host, lane), summary });
}

const OPTIONS: ActivityOptions = {
  // The keeper holds each turn's real deadline. This only has to be longer than any of them.
  startToCloseTimeout: "30 days",
  // How long a dead worker goes unnoticed.
  heartbeatTimeout: "10 seconds",
  // Paid tries are bounded by the run's own record, and unexpected errors by the activities. This bounds lost workers.
  retry: { initialInterval: "1 second", maximumInterval: "5 seconds", maximumAttempts: 100 },
  // A cancelled run is reported only when its sandboxes are gone.
  cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
};
