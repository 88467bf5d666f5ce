import { continueAsNew, proxyActivities } from "@temporalio/workflow";
import { buildActivityOptions, getFailureCause } from "../activities.js";
import { ADMIT, type DaemonActivities, type TaskRef, toSyncId } from "../contract.js";
import { AFTER_ERROR_MS, Alarm, hasRoomInHistory } from "../polling.js";
import { signalIfOpen } from "../signal-if-open.js";
import { StatusReporter } from "../status-reporter.js";

/**
 * A host's daemon. It makes one pass over the trackers at a time, at each poll and whenever an event wakes it, and is
 * the only one to give out slots. `promised` are the queued stories that have been given a slot and are not working yet.
 */
export async function dispatch(ref: TaskRef, promised: string[] = []): Promise<never> {
  const reporter = new StatusReporter({ hasRounds: false });
  const alarm = new Alarm();
  const { dispatchPass } = proxyActivities<DaemonActivities>(
    buildActivityOptions(ref.host, "daemon", "look for ready stories; this waits while no daemon is running"),
  );
  let admitted = promised;
  while (hasRoomInHistory()) {
    alarm.reset();
    const pass = await dispatchPass(admitted).catch((error: unknown) => ({
      ms: AFTER_ERROR_MS,
      detail: getFailureCause(error),
      admitted,
    }));
    admitted = pass.admitted ?? [];
    // Each is told at every pass, so a signal that found no workflow is made up for.
    for (const taskId of admitted) await signalIfOpen(toSyncId(taskId), ADMIT);
    reporter.showWatch({ state: "dispatching", detail: pass.detail });
    await alarm.wait(pass.ms);
  }
  return continueAsNew<typeof dispatch>(ref, admitted);
}
