import {
  CancellationScope,
  condition,
  continueAsNew,
  defineSignal,
  executeChild,
  isCancellation,
  ParentClosePolicy,
  rootCause,
  setHandler,
  sleep,
  TemporalFailure,
} from "@temporalio/workflow";
import { activitiesOn, getFailureCause, isAlreadyStarted } from "../activities.js";
import { type TaskOutcome, type TaskRef, toWorkflowId, type WatchAction } from "../contract.js";
import { AFTER_ERROR_MS, hasRoomInHistory } from "../polling.js";
import { pr } from "../run/pr-job.js";
import { StatusReporter } from "../status-reporter.js";

/** Watches a PR until it is merged or closed, and runs one job on it at a time. What it knows is in a file on its host. */
export async function watch(ref: TaskRef): Promise<{ state: string }> {
  const reporter = new StatusReporter({ hasRounds: false });
  const control = (summary: string) => activitiesOn(ref.host, "control", summary);
  const end = () => CancellationScope.nonCancellable(() => control("stop watching").endWatch(ref));
  /** True, or the id of the one question that the signal answers. */
  let resumed: boolean | string = false;
  setHandler(defineSignal<[{ question?: unknown }?]>("resume"), (argument) => {
    resumed = resumed === true || typeof argument?.question !== "string" || argument.question.slice(0, 100);
  });

  try {
    while (resumed || hasRoomInHistory()) {
      const resume: boolean | string = resumed;
      resumed = false;
      const next = await activitiesOn(ref.host, "remote", "look at the PR").pollPr(ref, resume).catch(afterError);
      reporter.showWatch(next);
      if (next.move === "end") return await end().then(() => ({ state: next.state }));
      const outcome = next.move === "dispatch" ? await dispatch(next, reporter) : undefined;
      if (next.move === "dispatch" && outcome)
        await activitiesOn(ref.host, "remote", `after ${next.summary}`)
          .settleJob(ref, next.job, outcome)
          .catch((error) => sleep(afterError(error).ms));
      else await condition(() => resumed !== false, next.ms, { summary: "until the next look" });
    }
  } catch (error) {
    if (isCancellation(error)) {
      await end();
      reporter.show({ status: "stopped", doing: "" });
    }
    throw error;
  }
  return continueAsNew<typeof watch>(ref);
}

function afterError(error: unknown): Extract<WatchAction, { move: "wait" }> {
  return { move: "wait", state: "needs_human", detail: getFailureCause(error), ms: AFTER_ERROR_MS };
}

/** Undefined while somebody else's job of that kind is running on the PR. */
async function dispatch(
  { job, summary }: Extract<WatchAction, { move: "dispatch" }>,
  reporter: StatusReporter,
): Promise<TaskOutcome | undefined> {
  try {
    return await executeChild(pr, {
      ...reporter.buildChildLabels(job, summary),
      workflowId: toWorkflowId(job.taskId),
      args: [job],
      parentClosePolicy: ParentClosePolicy.REQUEST_CANCEL,
    });
  } catch (error) {
    if (isAlreadyStarted(error)) return undefined;
    // The operator can cancel the job alone.
    if (CancellationScope.current().consideredCancelled || !(error instanceof TemporalFailure)) throw error;
    return isCancellation(error)
      ? { declined: "cancelled", message: "The operator cancelled it." }
      : { refused: rootCause(error) ?? error.message };
  }
}
