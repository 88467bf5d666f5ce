import {
  ActivityFailure,
  ApplicationFailure,
  CancellationScope,
  CancelledFailure,
  getExternalWorkflowHandle,
  isCancellation,
} from "@temporalio/workflow";
import type { DevelopStatus, Ending } from "../../run/rules/endings.js";
import { causeOf, stepsOn } from "../activities.js";
import {
  type DeliveryFailure,
  mirrorRefOf,
  RUN_ENDED,
  type RunCursor,
  type TaskOutcome,
  type TaskRef,
  WAKE,
  workflowIdOf,
} from "../contract.js";
import { Board } from "../status-reporter.js";
import { develop, type Stretch } from "./loop.js";
import { Operator } from "./signals.js";

// What a story's workflow and a PR job's have in common.

/** The endings that leave nothing for the operator to decide. */
const CONCLUSIVE: readonly DevelopStatus[] = ["approved", "blocked", "unchanged"];

/** Runs a task's workflow. However that ends, a cancelled run is stopped and the task's credentials are forgotten. */
export async function attend(
  task: TaskRef,
  life: (operator: Operator, board: Board) => Promise<TaskOutcome>,
): Promise<TaskOutcome> {
  const board = new Board();
  const control = (summary: string) => stepsOn(task.host, "control", summary);
  try {
    const outcome = await life(new Operator(board), board);
    // A try can fail by itself after a cancel, and one that fails for a passing cause would be made again.
    if ("refused" in outcome && outcome.passing && CancellationScope.current().consideredCancelled)
      throw new CancelledFailure("cancelled while it was starting");
    if ("refused" in outcome)
      board.show({ status: "refused", doing: "It could not start. The workflow's result says why." });
    if ("declined" in outcome)
      board.show({ status: outcome.declined, doing: "No run was needed. The workflow's result says why." });
    return outcome;
  } catch (error) {
    if (isCancellation(error)) {
      await CancellationScope.nonCancellable(() => control("stop: cancelled").recordCancel(task));
      board.show({ status: "cancelled", doing: `To go on: \`story-develop resume ${task.taskId}\`.` });
    }
    throw error;
  } finally {
    await CancellationScope.nonCancellable(async () => {
      await control("forget the credentials").closeTask(task);
      await wakeMirror(task);
    });
  }
}

/** It polls as well, so a signal that finds no mirror loses nothing. */
export async function wakeMirror(task: TaskRef): Promise<void> {
  if (!task.mirrored) return;
  await getExternalWorkflowHandle(workflowIdOf(mirrorRefOf(task).taskId))
    .signal(WAKE)
    .catch((error: unknown) => {
      if (isCancellation(error)) throw error;
    });
}

export function isWorking({ phase }: RunCursor): boolean {
  return phase === "developing" || phase === "delivering";
}

export function outcomeOf({ run, phase, ending }: RunCursor): TaskOutcome {
  return { runId: run.runId, phase, status: ending?.status ?? null };
}

/** Works until the next stop, and records it. */
export async function work(stretch: Stretch): Promise<RunCursor> {
  const { run, phase, stops, operator } = stretch;
  const { ending, undelivered } = await operator.during(run, async () => {
    const asIs = phase === "delivering" ? stretch.ending : null;
    const ending = asIs ?? (await develop(stretch).catch(endingOf));
    return { ending, undelivered: asIs || CONCLUSIVE.includes(ending.status) ? await deliver(stretch, ending) : null };
  });
  return stepsOn(run.host, "control", `stop: ${ending.status}`).recordStop(run, stops + 1, ending, undelivered);
}

/** A forge that is down is waited for on a timer, which the signals `resume` and `pause` cut short. */
async function deliver({ run, board, job, operator }: Stretch, { status }: Ending): Promise<DeliveryFailure | null> {
  const what = job ? "publish the outcome" : "push and open the PR";
  board.show({ status: "delivering", doing: `The last step: ${what}.` });
  for (let retries = 0; ; retries++) {
    const signals = operator.signalsTaken;
    const outcome = await stepsOn(run.host, "remote", what)
      .deliverRun(run, status, retries)
      .catch((error: unknown) => ({ deliveryError: `Delivery failed: ${causeOf(error)}`, pushed: false }));
    if (!outcome || !("retryInMs" in outcome)) return outcome;
    await operator.sleep(outcome.retryInMs, "until the forge is tried again", signals);
  }
}

function endingOf(error: unknown): Ending {
  const failure = error instanceof ActivityFailure ? error.cause : undefined;
  if (failure instanceof ApplicationFailure && failure.type === RUN_ENDED) return failure.details?.[0] as Ending;
  return { status: "infra_failed", summary: causeOf(error) };
}
