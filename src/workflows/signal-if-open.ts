import { getExternalWorkflowHandle, isCancellation } from "@temporalio/workflow";
import { type ADMIT, toWorkflowId, type WAKE } from "./contract.js";

/** Signals a task's workflow, if it has one that is open. */
export async function signalIfOpen(taskId: string, signal: typeof WAKE | typeof ADMIT): Promise<void> {
  await getExternalWorkflowHandle(toWorkflowId(taskId))
    .signal(signal)
    .catch((error: unknown) => {
      if (isCancellation(error)) throw error;
    });
}
