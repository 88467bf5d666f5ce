import { continueAsNew, proxyActivities } from "@temporalio/workflow";
import { buildActivityOptions, getFailureCause } from "../activities.js";
import type { DaemonActivities, TaskRef } from "../contract.js";
import { AFTER_ERROR_MS, Alarm, hasRoomInHistory } from "../polling.js";
import { StatusReporter } from "../status-reporter.js";

/** A host's daemon: one pass over its trackers at a time, at each poll and whenever an event wakes it. */
export async function dispatch(ref: TaskRef): Promise<never> {
  const reporter = new StatusReporter({ hasRounds: false });
  const alarm = new Alarm();
  const { dispatchPass } = proxyActivities<DaemonActivities>(
    buildActivityOptions(ref.host, "daemon", "look for ready stories; this waits while no daemon is running"),
  );
  while (hasRoomInHistory()) {
    alarm.reset();
    const { ms, detail } = await dispatchPass().catch((error: unknown) => ({
      ms: AFTER_ERROR_MS,
      detail: getFailureCause(error),
    }));
    reporter.showWatch({ state: "dispatching", detail });
    await alarm.wait(ms);
  }
  return continueAsNew<typeof dispatch>(ref);
}
