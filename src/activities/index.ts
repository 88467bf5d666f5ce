import { ApplicationFailure, CancelledFailure, Context } from "@temporalio/activity";
import { secretsIn } from "../domain/environment.js";
import { InputError, messageOf } from "../domain/errors.js";
import { clip, redact } from "../domain/text.js";
import type { TaskRef } from "../workflows/contract.js";
import { coderTurn } from "./coder.js";
import { deliverRun } from "./deliver.js";
import { runCheck } from "./gate/check.js";
import type { Host } from "./host.js";
import { closeStory, judgeRound, recordDecision, recordStop } from "./lifecycle.js";
import { openRun } from "./open-run.js";
import { reviewerTurn } from "./reviewer.js";

const HEARTBEAT_MS = 1000;
/** An error that nobody expected gets this many attempts, in case it was a passing one. */
const ATTEMPTS = 3;

/** Every activity is safe to repeat: it answers from the run directory when its result is already there. */
export function createActivities(host: Host) {
  function activity<Ref extends TaskRef, Args extends unknown[], Result>(
    step: (host: Host, ref: Ref, ...args: Args) => Promise<Result>,
  ) {
    return async (ref: Ref, ...args: Args): Promise<Result> => {
      const context = Context.current();
      const heartbeat = setInterval(() => context.heartbeat(), HEARTBEAT_MS);
      try {
        // A retry can begin while the attempt before it is still at work.
        return await host.locks.hold(JSON.stringify([step.name, ref, args]), () => step(host, ref, ...args));
      } catch (error) {
        if (error instanceof ApplicationFailure || error instanceof CancelledFailure) throw error;
        context.log.warn("step failed", { error });
        const env = await host.credentials.environmentOf(ref.taskId).catch(() => ({}));
        throw ApplicationFailure.create({
          message: clip(redact(messageOf(error), secretsIn(env)), 2000),
          nonRetryable: error instanceof InputError || context.info.attempt >= ATTEMPTS,
        });
      } finally {
        clearInterval(heartbeat);
      }
    };
  }
  return {
    openRun: activity(openRun),
    coderTurn: activity(coderTurn),
    runCheck: activity(runCheck),
    reviewerTurn: activity(reviewerTurn),
    judgeRound: activity(judgeRound),
    deliverRun: activity(deliverRun),
    recordStop: activity(recordStop),
    recordDecision: activity(recordDecision),
    closeStory: activity(closeStory),
  };
}

export type Activities = ReturnType<typeof createActivities>;
