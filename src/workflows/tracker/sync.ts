import {
  CancellationScope,
  continueAsNew,
  defineSignal,
  getExternalWorkflowHandle,
  isCancellation,
  log,
  ParentClosePolicy,
  setHandler,
  startChild,
} from "@temporalio/workflow";
import { activitiesOn, getFailureCause, isAlreadyStarted } from "../activities.js";
import { ADMIT, type SyncAction, type TaskRef, toWorkflowId } from "../contract.js";
import { AFTER_ERROR_MS, Alarm, hasRoomInHistory } from "../polling.js";
import { StatusReporter } from "../status-reporter.js";

/**
 * Keeps a story and its tracker in step, from the claim to the merge. It tells the tracker what the run directory
 * says, and passes what people answer there to the story's workflow, as the signals that they could have sent.
 */
export async function trackerSync(ref: TaskRef): Promise<{ state: string }> {
  const reporter = new StatusReporter({ hasRounds: false });
  const alarm = new Alarm();
  const control = (summary: string) => activitiesOn(ref.host, "control", summary);
  let first = true;
  let hasSlot = false;
  setHandler(defineSignal(ADMIT), () => {
    hasSlot = true;
    alarm.hasRung = true;
  });
  while (hasSlot || hasRoomInHistory()) {
    alarm.reset();
    const isAdmitted = hasSlot;
    hasSlot = false;
    const next: SyncAction = await activitiesOn(ref.host, "remote", "look at the tracker")
      .syncMirror(ref, first, isAdmitted)
      .catch(afterError);
    first &&= !next.reached;
    reporter.showWatch(next);
    if (next.errand) await forwardToWorkflow(next.errand, reporter);
    if (next.ms !== null) await alarm.wait(next.ms);
    else {
      await CancellationScope.nonCancellable(() => control("forget the credentials").endMirror(ref));
      if (!alarm.hasRung) return { state: next.state };
    }
  }
  return continueAsNew<typeof trackerSync>(ref);
}

function afterError(error: unknown): SyncAction {
  return { state: "failing", detail: getFailureCause(error), reached: false, ms: AFTER_ERROR_MS, errand: null };
}

/** A command that does not arrive is found to be outstanding at the next look. */
async function forwardToWorkflow(
  { workflow, task, title, order }: NonNullable<SyncAction["errand"]>,
  reporter: StatusReporter,
): Promise<void> {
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
