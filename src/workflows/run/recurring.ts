import { ChildWorkflowFailure, executeChild, ParentClosePolicy, workflowInfo } from "@temporalio/workflow";
import { activitiesOn, getFailureCause } from "../activities.js";
import { type TaskOutcome, type TaskRef, toWorkflowId } from "../contract.js";
import { StatusReporter } from "../status-reporter.js";
import { story } from "./story.js";

/** One firing of a story's schedule. It stays open as long as its story does, and Temporal skips the firings meanwhile. */
export async function recurringStory(ref: TaskRef): Promise<TaskOutcome | { skipped: string }> {
  const reporter = new StatusReporter({ hasRounds: false });
  const at = workflowInfo().startTime.toISOString();
  const begun = await activitiesOn(ref.host, "remote", "look at the last run")
    .beginRecurringStory(ref, at)
    .catch((error: unknown) => ({ refused: getFailureCause(error) }));
  const outcome =
    "task" in begun
      ? await executeChild(story, {
          ...reporter.buildChildLabels(begun.task, begun.title),
          workflowId: toWorkflowId(begun.task.taskId),
          args: [begun.task],
          parentClosePolicy: ParentClosePolicy.ABANDON,
        }).catch((error: unknown) => ({
          refused: getFailureCause(error instanceof ChildWorkflowFailure ? error.cause : error),
        }))
      : begun;
  if ("refused" in outcome)
    await activitiesOn(ref.host, "control", "tell the operator").reportRecurringRefusal(ref, at, outcome.refused);
  return outcome;
}
