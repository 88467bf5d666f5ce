import { getExternalWorkflowHandle, isCancellation } from "@temporalio/workflow";
import { type ADMIT, toSyncId, toWorkflowId, type WAKE } from "../contract.js";

/** Signals a story's sync workflow, if it has one that is open. */
export async function signalTrackerSync(taskId: string, signal: typeof WAKE | typeof ADMIT): Promise<void> {
  await getExternalWorkflowHandle(toWorkflowId(toSyncId(taskId)))
    .signal(signal)
    .catch((error: unknown) => {
      if (isCancellation(error)) throw error;
    });
}
