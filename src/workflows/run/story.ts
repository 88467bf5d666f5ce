import { log, ParentClosePolicy, sleep, startChild } from "@temporalio/workflow";
import { activitiesOn, getFailureCause, isAlreadyStarted } from "../activities.js";
import {
  type Refusal,
  type RunCursor,
  type RunRef,
  type TaskOutcome,
  type TaskRef,
  toWorkflowId,
} from "../contract.js";
import { watch } from "../pr-watch/watch.js";
import { runJob, WAIT_FOR_OTHER_JOB_MS } from "../run-job.js";
import type { StatusReporter } from "../status-reporter.js";
import { isWorking, runTask, toOutcome, wakeEpic, wakeTrackerSync, work } from "./lifecycle.js";

/** A story's life: develop it, deliver it, and at every stop short of that wait for the operator's decision. */
export function story(task: TaskRef): Promise<TaskOutcome> {
  return runTask(task, async (inbox, reporter) => {
    const open = (summary: string) => openRun(task, summary, reporter);
    let cursor: RunCursor | Refusal | null = await open("open the run");
    if (task.moved && "run" in cursor && cursor.watch) await handToWatcher(cursor.run, reporter);
    while (cursor && !("refused" in cursor)) {
      reporter.showRun(cursor);
      await wakeTrackerSync(task);
      if (cursor.phase === "waiting") await wakeEpic(task);
      if (isWorking(cursor)) {
        cursor = await work({ ...cursor, inbox, reporter });
        if (cursor.watch) await handToWatcher(cursor.run, reporter);
      } else if (cursor.phase === "superseded") cursor = await open("open a new run");
      else if ((cursor.phase === "waiting" && !cursor.closes) || inbox.hasCommands) cursor = await inbox.answer(cursor);
      else return toOutcome(cursor);
    }
    return cursor ?? { gone: true };
  });
}

/** A story whose parents conflict gets its run once jobs have resolved that. */
async function openRun(task: TaskRef, summary: string, reporter: StatusReporter): Promise<RunCursor | Refusal> {
  const activities = activitiesOn(task.host, "setup", summary);
  let opened = await activities.openRun(task);
  while ("conflictJob" in opened) {
    const job = opened.conflictJob;
    reporter.show({ doing: "Resolving a conflict between the stories that it builds on." });
    const outcome = await runJob(job, "Resolves a conflict between the story's parents", reporter);
    if (!outcome) await sleep(WAIT_FOR_OTHER_JOB_MS);
    opened = await activities.openRun(task, outcome && { job, outcome });
  }
  return opened;
}

/** The watcher outlives the story. The PR is delivered whether or not it starts. */
async function handToWatcher(run: RunRef, reporter: StatusReporter): Promise<void> {
  try {
    const ref = await activitiesOn(run.host, "control", "hand the PR to its watcher").beginWatch(run);
    if (!ref) return;
    await startChild(watch, {
      ...reporter.buildChildLabels(ref, "Watches the PR until it is merged or closed"),
      workflowId: toWorkflowId(ref.taskId),
      args: [ref],
      parentClosePolicy: ParentClosePolicy.ABANDON,
      cancellationType: "ABANDON",
    });
  } catch (error) {
    if (!isAlreadyStarted(error)) log.warn("the PR is not watched", { cause: getFailureCause(error) });
  }
}
