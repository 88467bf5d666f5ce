import {
  CancellationScope,
  continueAsNew,
  getExternalWorkflowHandle,
  isCancellation,
  log,
  ParentClosePolicy,
  startChild,
} from "@temporalio/workflow";
import { causeOf, isAlreadyStarted, stepsOn } from "../activities.js";
import { type MirrorMove, type TaskRef, workflowIdOf } from "../contract.js";
import { AFTER_ERROR_MS, Alarm, hasRoomInHistory } from "../polling.js";
import { Board } from "../status-reporter.js";

/**
 * Keeps a story and its tracker in step, from the claim to the merge. It tells the tracker what the run directory
 * says, and passes what people answer there to the story's workflow, as the signals that they could have sent.
 */
export async function mirror(ref: TaskRef): Promise<{ state: string }> {
  const board = new Board({ hasRounds: false });
  const alarm = new Alarm();
  const control = (summary: string) => stepsOn(ref.host, "control", summary);
  let first = true;
  while (hasRoomInHistory()) {
    alarm.reset();
    const next: MirrorMove = await stepsOn(ref.host, "remote", "look at the tracker")
      .syncMirror(ref, first)
      .catch(afterError);
    first &&= !next.reached;
    board.showWatch(next);
    if (next.errand) await run(next.errand, board);
    if (next.ms !== null) await alarm.wait(next.ms);
    else {
      await CancellationScope.nonCancellable(() => control("forget the credentials").endMirror(ref));
      if (!alarm.hasRung) return { state: next.state };
    }
  }
  return continueAsNew<typeof mirror>(ref);
}

function afterError(error: unknown): MirrorMove {
  return { state: "failing", detail: causeOf(error), reached: false, ms: AFTER_ERROR_MS, errand: null };
}

/** An order that does not arrive is found to be outstanding at the next look. */
async function run({ workflow, task, title, order }: NonNullable<MirrorMove["errand"]>, board: Board): Promise<void> {
  const workflowId = workflowIdOf(task.taskId);
  try {
    await startChild(workflow, {
      ...board.labelsFor(task, title),
      ...{ workflowId, args: [task], parentClosePolicy: ParentClosePolicy.ABANDON, cancellationType: "ABANDON" },
    }).catch((error: unknown) => {
      if (!isAlreadyStarted(error)) throw error;
    });
    const handle = getExternalWorkflowHandle(workflowId);
    if (order) await (order === "cancel" ? handle.cancel() : handle.signal(order.name, order.argument));
  } catch (error) {
    if (isCancellation(error)) throw error;
    log.warn("the order did not arrive", { workflowId, cause: String(error) });
  }
}
