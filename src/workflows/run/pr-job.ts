import { activitiesOn } from "../activities.js";
import type { JobRef, TaskOutcome } from "../contract.js";
import { isWorking, runTask, toOutcome, work } from "./lifecycle.js";

/** A review, a converge or a merge-gate. It is a story's loop on an existing change, and closes where a story would wait. */
export function pr(task: JobRef): Promise<TaskOutcome> {
  return runTask(task, async (inbox, reporter) => {
    let cursor = await activitiesOn(task.host, "setup", "look at the change, and open its run").openJob(task);
    while (cursor && "run" in cursor) {
      reporter.showRun(cursor);
      if (isWorking(cursor)) cursor = await work({ ...cursor, inbox, reporter });
      else if (cursor.redispatchAt || inbox.hasCommands) cursor = await inbox.answer(cursor);
      else return toOutcome(cursor);
    }
    return cursor ?? { gone: true };
  });
}
