import { stepsOn } from "../activities.js";
import type { JobRef, TaskOutcome } from "../contract.js";
import { attend, isWorking, outcomeOf, work } from "./lifecycle.js";

/** A review, a converge or a merge-gate. It is a story's loop on an existing change, and closes where a story would wait. */
export function pr(task: JobRef): Promise<TaskOutcome> {
  return attend(task, async (operator, board) => {
    let cursor = await stepsOn(task.host, "setup", "look at the change, and open its run").openJob(task);
    while (cursor && "run" in cursor) {
      board.showRun(cursor);
      if (isWorking(cursor)) cursor = await work({ ...cursor, operator, board });
      else if (cursor.redispatchAt || operator.hasSignals) cursor = await operator.answer(cursor);
      else return outcomeOf(cursor);
    }
    return cursor ?? { gone: true };
  });
}
