import { CancellationScope, continueAsNew, defineSignal, setHandler } from "@temporalio/workflow";
import { activitiesOn, getFailureCause } from "../activities.js";
import { ADMIT, type SyncAction, type TaskRef } from "../contract.js";
import { runErrand } from "../errand.js";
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
    if (next.errand) await runErrand(next.errand, reporter);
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
