import { ActivityFailure, ApplicationFailure, CancellationScope, isCancellation } from "@temporalio/workflow";
import type { Ending } from "../domain/run/endings.js";
import { Board } from "./board.js";
import {
  type DeliveryFailure,
  type Refusal,
  RUN_ENDED,
  type RunCursor,
  type StoryOutcome,
  type TaskRef,
} from "./contract.js";
import { Operator } from "./operator.js";
import { develop, type Stretch } from "./round.js";
import { causeOf, stepsOn } from "./steps.js";

/** A story's life: develop it, deliver it, and at every stop short of that wait for the operator's decision. */
export async function story(task: TaskRef): Promise<StoryOutcome> {
  const board = new Board();
  const operator = new Operator(board);
  const control = (summary: string) => stepsOn(task.host, "control", summary);
  try {
    let cursor: RunCursor | Refusal | null = await control("open the run").openRun(task);
    while (cursor && !("refused" in cursor)) {
      board.showRun(cursor);
      const { run, phase, ending } = cursor;
      if (phase === "developing" || phase === "delivering") cursor = await work({ ...cursor, operator, board });
      else if (phase === "superseded") cursor = await control("open a new run").openRun(task);
      else if (phase === "waiting" || operator.hasSignals) cursor = await operator.answer(cursor);
      else return { runId: run.runId, phase, status: ending?.status ?? null };
    }
    if (!cursor) return { gone: true };
    board.show({ status: "refused", doing: "The story could not start. The workflow's result says why." });
    return cursor;
  } catch (error) {
    if (isCancellation(error)) {
      await CancellationScope.nonCancellable(() => control("stop: cancelled").recordCancel(task));
      board.show({ status: "cancelled", doing: `To go on: \`story-develop resume ${task.taskId}\`.` });
    }
    throw error;
  } finally {
    await CancellationScope.nonCancellable(() => control("forget the credentials").closeStory(task));
  }
}

/** Works until the next stop, and records it. */
async function work(stretch: Stretch): Promise<RunCursor> {
  const { run, phase, stops, operator } = stretch;
  const { ending, undelivered } = await operator.during(run, async () => {
    const asIs = phase === "delivering" ? stretch.ending : null;
    const ending = asIs ?? (await develop(stretch).catch(endingOf));
    return { ending, undelivered: asIs || ending.status === "approved" ? await deliver(stretch, ending) : null };
  });
  return stepsOn(run.host, "control", `stop: ${ending.status}`).recordStop(run, stops + 1, ending, undelivered);
}

function deliver({ run, board }: Stretch, { status }: Ending): Promise<DeliveryFailure | null> {
  board.show({ status: "delivering", doing: "Pushing the branch and opening its PR." });
  return stepsOn(run.host, "control", "push and open the PR")
    .deliverRun(run, status)
    .catch((error: unknown) => ({ deliveryError: `Delivery failed: ${causeOf(error)}`, pushed: false }));
}

function endingOf(error: unknown): Ending {
  const failure = error instanceof ActivityFailure ? error.cause : undefined;
  if (failure instanceof ApplicationFailure && failure.type === RUN_ENDED) return failure.details?.[0] as Ending;
  return { status: "infra_failed", summary: causeOf(error) };
}
