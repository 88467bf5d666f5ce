import { log, ParentClosePolicy, startChild } from "@temporalio/workflow";
import { causeOf, isAlreadyStarted, stepsOn } from "../activities.js";
import {
  type Refusal,
  type RunCursor,
  type RunRef,
  type TaskOutcome,
  type TaskRef,
  workflowIdOf,
} from "../contract.js";
import { watch } from "../pr-watch/watch.js";
import type { Board } from "../status-reporter.js";
import { attend, isWorking, outcomeOf, wakeMirror, work } from "./lifecycle.js";

/** A story's life: develop it, deliver it, and at every stop short of that wait for the operator's decision. */
export function story(task: TaskRef): Promise<TaskOutcome> {
  const open = (summary: string) => stepsOn(task.host, "setup", summary).openRun(task);
  return attend(task, async (operator, board) => {
    let cursor: RunCursor | Refusal | null = await open("open the run");
    if (task.moved && "run" in cursor && cursor.watch) await handToWatcher(cursor.run, board);
    while (cursor && !("refused" in cursor)) {
      board.showRun(cursor);
      await wakeMirror(task);
      if (isWorking(cursor)) {
        cursor = await work({ ...cursor, operator, board });
        if (cursor.watch) await handToWatcher(cursor.run, board);
      } else if (cursor.phase === "superseded") cursor = await open("open a new run");
      else if ((cursor.phase === "waiting" && !cursor.closes) || operator.hasSignals)
        cursor = await operator.answer(cursor);
      else return outcomeOf(cursor);
    }
    return cursor ?? { gone: true };
  });
}

/** The watcher outlives the story. The PR is delivered whether or not it starts. */
async function handToWatcher(run: RunRef, board: Board): Promise<void> {
  try {
    const ref = await stepsOn(run.host, "control", "hand the PR to its watcher").beginWatch(run);
    if (!ref) return;
    await startChild(watch, {
      ...board.labelsFor(ref, "Watches the PR until it is merged or closed"),
      workflowId: workflowIdOf(ref.taskId),
      args: [ref],
      parentClosePolicy: ParentClosePolicy.ABANDON,
      cancellationType: "ABANDON",
    });
  } catch (error) {
    if (!isAlreadyStarted(error)) log.warn("the PR is not watched", { cause: causeOf(error) });
  }
}
