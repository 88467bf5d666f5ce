import { ApplicationFailure, CancelledFailure, Context } from "@temporalio/activity";
import { briefTurn } from "../brief-review/turn.js";
import { runCheck } from "../checks/run-check.js";
import { beginScheduled, finishEval, nextSamples } from "../evals/evaluation.js";
import { cancelSample, closeSample, openSample } from "../evals/sample.js";
import { rateLimitWait } from "../forges/http.js";
import { withCancellation } from "../host/cancellation.js";
import { diskFull, isDiskFull } from "../host/disk.js";
import { getErrorMessage, InputError } from "../lib/errors.js";
import { redact } from "../lib/secrets.js";
import { clip } from "../lib/text.js";
import { checkBase } from "../planning/check-base.js";
import { triageTurn } from "../pull-requests/triage.js";
import { beginWatch, endWatch, pollPr, settleJob } from "../pull-requests/watch.js";
import type { Host } from "../run/context.js";
import { knownSecrets } from "../run/known-secrets.js";
import { coderTurn } from "../stories/coder-turn.js";
import { deliverRun } from "../stories/deliver.js";
import { withRoomOnDisk } from "../stories/disk-space.js";
import { closeTask, judgeRound, recordCancel, recordStop, takeSignal } from "../stories/lifecycle.js";
import { openJob } from "../stories/open-pr-job.js";
import { openRun } from "../stories/open-run.js";
import { takeOver } from "../stories/take-over.js";
import { endTrackerSync, syncTracker } from "../trackers/sync/activities.js";
import { reviewerTurn } from "../turns/reviewer-turn.js";
import type { RunRef, TaskRef } from "../workflows/contract.js";

const HEARTBEAT_MS = 1000;
/** An error that nobody expected gets this many attempts, in case it was a passing one. */
const ATTEMPTS = 4;

/** Every activity is safe to repeat: it answers from the run directory when its result is already there. */
export function createActivities(host: Host) {
  /** Counted here, because Temporal's attempts include lost workers and a turn's retries. */
  const errors = new Map<string, number>();

  /** `patient` is for a step that a run cannot stop without: on a full disk it never gives up. */
  function activity<Ref extends TaskRef | RunRef, Args extends unknown[], Result>(
    step: (host: Host, ref: Ref, ...args: Args) => Promise<Result>,
    { patient = false } = {},
  ) {
    return async (ref: Ref, ...args: Args): Promise<Result> => {
      const context = Context.current();
      const { activityType: type, taskQueue: queue, attempt, currentAttemptScheduledTimestampMs: due } = context.info;
      host.observer?.began({ type, queue, attempt, waitedMs: Math.max(0, Date.now() - due) });
      const heartbeat = setInterval(() => context.heartbeat(), HEARTBEAT_MS);
      const key = JSON.stringify([step.name, ref, args]);
      const cancel = new AbortController();
      context.cancellationSignal.addEventListener("abort", () => {
        if (context.cancellationDetails?.cancelRequested) cancel.abort(context.cancellationSignal.reason);
      });
      try {
        // A retry can begin while the attempt before it is still at work.
        const result = await host.locks.hold(key, () =>
          withCancellation(cancel.signal, () => {
            const attempt = () => step(host, ref, ...args);
            return isRunRef(ref) ? withRoomOnDisk(host, ref, attempt, { pausable: !patient }) : attempt();
          }),
        );
        errors.delete(key);
        return result;
      } catch (error) {
        cancel.signal.throwIfAborted();
        if (error instanceof ApplicationFailure || error instanceof CancelledFailure) throw error;
        const secrets = await knownSecrets(await host.credentials.readEnvironment(ref.taskId).catch(() => ({})));
        context.log.warn("step failed", {
          error: redact((error instanceof Error && error.stack) || getErrorMessage(error), secrets),
        });
        const nextRetryDelay = rateLimitWait(error);
        if (nextRetryDelay !== undefined)
          throw ApplicationFailure.create({
            type: "rate_limited",
            message: "The forge's rate limit is spent.",
            nextRetryDelay,
          });
        if (isDiskFull(error)) throw outOfRoom(ref, error, patient);
        const count = (errors.get(key) ?? 0) + 1;
        const nonRetryable = error instanceof InputError || count >= ATTEMPTS;
        if (nonRetryable) errors.delete(key);
        else errors.set(key, count);
        throw ApplicationFailure.create({
          message: clip(redact(getErrorMessage(error), secrets), 2000),
          nonRetryable,
        });
      } finally {
        clearInterval(heartbeat);
      }
    };
  }

  function outOfRoom(ref: TaskRef, error: unknown, patient: boolean): ApplicationFailure {
    const cause = error instanceof InputError ? "" : ` (${clip(getErrorMessage(error), 300)})`;
    const message = diskFull(ref.taskDir).message + cause;
    return ApplicationFailure.create({ type: "disk_full", message, nonRetryable: !patient, nextRetryDelay: "5s" });
  }

  return {
    openRun: activity(openRun),
    openJob: activity(openJob),
    checkBase: activity(checkBase),
    takeOver: activity(takeOver),
    briefTurn: activity(briefTurn),
    triageTurn: activity(triageTurn),
    coderTurn: activity(coderTurn),
    runCheck: activity(runCheck),
    reviewerTurn: activity(reviewerTurn),
    judgeRound: activity(judgeRound),
    deliverRun: activity(deliverRun),
    recordStop: activity(recordStop, { patient: true }),
    recordCancel: activity(recordCancel, { patient: true }),
    takeSignal: activity(takeSignal, { patient: true }),
    closeTask: activity(closeTask),
    beginWatch: activity(beginWatch),
    pollPr: activity(pollPr),
    settleJob: activity(settleJob),
    endWatch: activity(endWatch),
    // Stored histories know these two by their keys.
    syncMirror: activity(syncTracker),
    endMirror: activity(endTrackerSync),
    beginScheduled: activity(beginScheduled),
    nextSamples: activity(nextSamples),
    openSample: activity(openSample),
    closeSample: activity(closeSample),
    cancelSample: activity(cancelSample),
    finishEval: activity(finishEval, { patient: true }),
  };
}

function isRunRef(ref: TaskRef): ref is RunRef {
  return "runId" in ref;
}

export type Activities = ReturnType<typeof createActivities>;
