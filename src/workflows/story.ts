import {
  ActivityFailure,
  ApplicationFailure,
  CancellationScope,
  isCancellation,
  rootCause,
  setCurrentDetails,
} from "@temporalio/workflow";
import type { Ending } from "../domain/run/endings.js";
import { type Decision, RUN_ENDED, type RunCursor, type RunRef, type StoryOutcome, type TaskRef } from "./contract.js";
import { listenToOperator, type Operator } from "./operator.js";
import { develop } from "./round.js";
import { stepsOn } from "./steps.js";

const CANCELLED: Ending = { status: "failed", summary: "Cancelled by the operator." };

/** A story's life: develop it, deliver it, and at every stop short of that wait for the operator's decision. */
export async function story(task: TaskRef): Promise<StoryOutcome> {
  const operator = listenToOperator();
  const control = (summary: string) => stepsOn(task.host, "control", summary);
  try {
    let cursor = await control("open the run").openRun(task);
    while (!("refused" in cursor)) {
      const { run, phase, ending } = cursor;
      if (phase === "developing" || phase === "delivering") {
        cursor = await work(cursor, operator);
      } else if (phase === "superseded") {
        cursor = await control("open a new run").openRun(task);
      } else {
        const decision = phase === "waiting" ? await humanGate(cursor, operator) : afterClosing(operator);
        if (!decision) return { runId: run.runId, phase, status: ending?.status ?? null };
        cursor = await control(`the operator chose ${decision}`).recordDecision(run, decision);
      }
    }
    return cursor;
  } finally {
    await CancellationScope.nonCancellable(() => control("forget the credentials").closeStory(task));
  }
}

/** Works until the next stop, and records it. */
async function work(cursor: RunCursor, operator: Operator): Promise<RunCursor> {
  const { run } = cursor;
  const stop = (ending: Ending, deliveryError?: string) => {
    operator.forget();
    const steps = stepsOn(run.host, "control", `stop: ${ending.status}`);
    return CancellationScope.nonCancellable(() => steps.recordStop(run, cursor.stops + 1, ending, deliveryError));
  };
  try {
    const asIs = cursor.phase === "delivering" ? cursor.ending : null;
    const ending = asIs ?? (await develop(cursor).catch(endingOf));
    return await stop(ending, asIs || ending.status === "approved" ? await deliver(run, ending) : undefined);
  } catch (error) {
    if (isCancellation(error)) await stop(CANCELLED);
    throw error;
  }
}

/** Resolves with the reason if the branch could not be delivered. */
async function deliver(run: RunRef, { status }: Ending): Promise<string | undefined> {
  setCurrentDetails("Delivering");
  const delivery = stepsOn(run.host, "control", "push and open the PR").deliverRun(run, status);
  return delivery.then(
    () => undefined,
    (error: unknown) => `Delivery failed: ${causeOf(error)}`,
  );
}

function humanGate({ ending }: RunCursor, operator: Operator): Promise<Decision> {
  setCurrentDetails(`Stopped as \`${ending?.status}\`. Waiting for a signal: deliver, resume, redevelop or abandon.`);
  return operator.decision();
}

/** A delivered or abandoned story can only be developed again. */
function afterClosing(operator: Operator): Decision | undefined {
  return operator.take() === "redevelop" ? "redevelop" : undefined;
}

function endingOf(error: unknown): Ending {
  const failure = error instanceof ActivityFailure ? error.cause : undefined;
  if (failure instanceof ApplicationFailure && failure.type === RUN_ENDED) return failure.details?.[0] as Ending;
  return { status: "infra_failed", summary: causeOf(error) };
}

/** Why an activity failed. Anything else, a cancellation included, is thrown on. */
function causeOf(error: unknown): string {
  if (isCancellation(error) || !(error instanceof ActivityFailure)) throw error;
  return rootCause(error) ?? error.message;
}
