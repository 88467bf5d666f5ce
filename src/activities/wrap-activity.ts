import { ApplicationFailure, CancelledFailure, Context } from "@temporalio/activity";
import { getRateLimitWait } from "../forges/http.js";
import { withCancellation } from "../host/cancellation.js";
import { buildDiskFullError, isDiskFull } from "../host/disk.js";
import { getErrorMessage, InputError } from "../lib/errors.js";
import { redact } from "../lib/secrets.js";
import { clip } from "../lib/text.js";
import type { Host } from "../run/context.js";
import { readKnownSecrets } from "../run/known-secrets.js";
import { withRoomOnDisk } from "../stories/disk-space.js";
import type { RunRef, TaskRef } from "../workflows/contract.js";

const HEARTBEAT_MS = 1000;
/** An error that nobody expected gets this many attempts, in case it was a passing one. */
const MAX_ERRORS = 4;

/** What an activity's heartbeat holds. Temporal shows it in the Web UI, and hands it to the next attempt. */
interface Heartbeat {
  /** The unexpected errors so far. Temporal's own count of attempts includes lost workers and a turn's retries. */
  errors: number;
  progress?: string | undefined;
}

interface Options {
  /** For a step that a run cannot stop without: on a full disk it never gives up. */
  patient?: boolean;
}

/** Makes a step an activity: it heartbeats, can be cancelled, waits out a full disk, and fails with no secret in its error. */
export function wrapActivity<Ref extends TaskRef | RunRef, Args extends unknown[], Result>(
  host: Host,
  step: (host: Host, ref: Ref, ...args: Args) => Promise<Result>,
  { patient = false }: Options = {},
): (ref: Ref, ...args: Args) => Promise<Result> {
  return async (ref, ...args) => {
    const context = Context.current();
    const { activityType: type, taskQueue: queue, attempt, currentAttemptScheduledTimestampMs: due } = context.info;
    host.observer?.began({ type, queue, attempt, waitedMs: Math.max(0, Date.now() - due) });
    let errors = (context.info.heartbeatDetails as Heartbeat | undefined)?.errors ?? 0;
    const beat = () => context.heartbeat({ errors, progress: host.readProgress() } satisfies Heartbeat);
    const heartbeats = setInterval(beat, HEARTBEAT_MS);
    const cancelled = onCancelRequest(context);
    const runStep = () => step(host, ref, ...args);
    const runWithRoom = () => (isRunRef(ref) ? withRoomOnDisk(host, ref, runStep, { pausable: !patient }) : runStep());
    try {
      // A retry can begin while the attempt before it is still at work.
      const key = JSON.stringify([step.name, ref, args]);
      return await host.locks.hold(key, () => withCancellation(cancelled, runWithRoom));
    } catch (error) {
      cancelled.throwIfAborted();
      if (error instanceof ApplicationFailure || error instanceof CancelledFailure) throw error;
      const secrets = await readKnownSecrets(await host.credentials.readEnvironment(ref.taskId).catch(() => ({})));
      const stack = (error instanceof Error && error.stack) || getErrorMessage(error);
      context.log.warn("step failed", { error: redact(stack, secrets) });
      const expected = toExpectedFailure(error, ref, patient);
      if (expected) throw expected;
      errors++;
      // The worker sends the last heartbeat before it reports a failure.
      beat();
      throw ApplicationFailure.create({
        message: clip(redact(getErrorMessage(error), secrets), 2000),
        nonRetryable: error instanceof InputError || errors >= MAX_ERRORS,
      });
    } finally {
      clearInterval(heartbeats);
    }
  };
}

/** Temporal's own signal also aborts at a timeout and at the worker's shutdown. */
function onCancelRequest(context: Context): AbortSignal {
  const cancel = new AbortController();
  context.cancellationSignal.addEventListener("abort", () => {
    if (context.cancellationDetails?.cancelRequested) cancel.abort(context.cancellationSignal.reason);
  });
  return cancel.signal;
}

/** A spent rate limit and a full disk pass by themselves, and use up none of the attempts for errors. */
function toExpectedFailure(error: unknown, ref: TaskRef, patient: boolean): ApplicationFailure | undefined {
  const nextRetryDelay = getRateLimitWait(error);
  if (nextRetryDelay !== undefined)
    return ApplicationFailure.create({
      type: "rate_limited",
      message: "The forge's rate limit is spent.",
      nextRetryDelay,
    });
  if (!isDiskFull(error)) return undefined;
  const cause = error instanceof InputError ? "" : ` (${clip(getErrorMessage(error), 300)})`;
  const message = buildDiskFullError(ref.taskDir).message + cause;
  return ApplicationFailure.create({ type: "disk_full", message, nonRetryable: !patient, nextRetryDelay: "5s" });
}

function isRunRef(ref: TaskRef): ref is RunRef {
  return "runId" in ref;
}
