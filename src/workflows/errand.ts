import { getExternalWorkflowHandle, isCancellation, log, ParentClosePolicy, startChild } from "@temporalio/workflow";
import { isAlreadyStarted } from "./activities.js";
import { type Errand, toWorkflowId } from "./contract.js";
import type { StatusReporter } from "./status-reporter.js";

/** Starts a workflow unless it is open, and sends it a command. One that does not arrive is outstanding at the next poll. */
export async function runErrand({ workflow, task, title, order }: Errand, reporter: StatusReporter): Promise<void> {
  const workflowId = toWorkflowId(task.taskId);
  try {
    await startChild(workflow, {
      ...reporter.buildChildLabels(task, title),
      workflowId,
      args: [task],
      parentClosePolicy: ParentClosePolicy.ABANDON,
      cancellationType: "ABANDON",
    }).catch((error: unknown) => {
      if (!isAlreadyStarted(error)) throw error;
    });
    const handle = getExternalWorkflowHandle(workflowId);
    if (order) await (order === "cancel" ? handle.cancel() : handle.signal(order.name, order.argument));
  } catch (error) {
    if (isCancellation(error)) throw error;
    log.warn("the command did not arrive", { workflowId, cause: String(error) });
  }
}
