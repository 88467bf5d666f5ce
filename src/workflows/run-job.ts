import {
  CancellationScope,
  executeChild,
  isCancellation,
  ParentClosePolicy,
  rootCause,
  TemporalFailure,
} from "@temporalio/workflow";
import { isAlreadyStarted } from "./activities.js";
import { type JobRef, type TaskOutcome, toWorkflowId } from "./contract.js";
import { pr } from "./run/pr-job.js";
import type { StatusReporter } from "./status-reporter.js";

export const WAIT_FOR_OTHER_JOB_MS = 5000;

/** Runs a job as this workflow's child. Undefined while somebody else's job of that kind is running on the change. */
export async function runJob(job: JobRef, summary: string, reporter: StatusReporter): Promise<TaskOutcome | undefined> {
  try {
    return await executeChild(pr, {
      ...reporter.buildChildLabels(job, summary),
      workflowId: toWorkflowId(job.taskId),
      args: [job],
      parentClosePolicy: ParentClosePolicy.REQUEST_CANCEL,
    });
  } catch (error) {
    if (isAlreadyStarted(error)) return undefined;
    // The operator can cancel the job alone.
    if (CancellationScope.current().consideredCancelled || !(error instanceof TemporalFailure)) throw error;
    return isCancellation(error)
      ? { declined: "cancelled", message: "The operator cancelled it." }
      : { refused: rootCause(error) ?? error.message };
  }
}
