import { saveCheckpoint } from "../fleet/checkpoint.js";
import { movedTo } from "../fleet/rules/checkpoint.js";
import { getErrorMessage } from "../lib/errors.js";
import { redact } from "../lib/secrets.js";
import { clip, oneLine, plural } from "../lib/text.js";
import { notifyOfWait } from "../notifiers/run-notices.js";
import { mayPass, type Stuck } from "../pull-requests/push-failures.js";
import type { Host, RunContext } from "../run/context.js";
import type { DevelopStatus } from "../run/rules/endings.js";
import { findWithheldReason, isDelivered, isPaused, listSteps, type RunRecord } from "../run/rules/record.js";
import { beginWait, endWait } from "../run/waits.js";
import type { DeliveryFailure, DeliveryRetry, RunRef } from "../workflows/contract.js";
import { KIND_STEPS } from "./kind-steps.js";

/** Seconds before each retry, while the forge does not answer. These are always made. */
const FIRST_DELAYS = [2, 10, 30];
const LONGEST_DELAY = 300;
/** A quarter of an hour. */
const RETRIES_BEFORE_NOTICE = 9;

/** Delivers a run in the way of its kind. While the forge does not answer, it says how long to wait before the next try. */
export async function deliverRun(
  host: Host,
  ref: RunRef,
  status: DevelopStatus,
  retries = 0,
): Promise<DeliveryFailure | DeliveryRetry | null> {
  const context = await host.openRunContext(ref);
  const { dir, env } = context;
  const run = await dir.read();
  if (isDelivered(run)) return null;
  const outcome =
    (await obstacle(context, run)) ?? (await KIND_STEPS[run.plan.kind.name].deliver(context, run, status));
  if ("pr" in outcome) {
    await endWait(host, dir, "forge");
    const number = listSteps(run, "stop").length + 1;
    await host.record(dir, { kind: "delivery", at: new Date().toISOString(), number, ...outcome });
    return null;
  }
  const reason = clip(redact(outcome.reason, context.secrets), 2000);
  const { pushed, raced, passing: unanswered } = outcome;
  const { deliveryWaitHours, retryDelayScale } = run.plan.settings;
  const delay = unanswered && !isPaused(run) ? nextDelay(retries, deliveryWaitHours) : undefined;
  if (delay === undefined) return { deliveryError: `Delivery failed: ${reason}`, pushed, raced, unanswered };
  const message = `${oneLine(reason).replace(/\.$/, "")}. Delivery is tried again for up to ${plural(deliveryWaitHours, "hour")}.`;
  const wait = { reason: "forge" as const, message };
  if (retries > 0) await beginWait(host, dir, wait);
  if (retries === RETRIES_BEFORE_NOTICE) await notifyOfWait(host.home, run, wait, env);
  return { retryInMs: Math.ceil(delay * 1000 * retryDelayScale) };
}

/** In seconds. Undefined once the delays add up to the wait. */
function nextDelay(retries: number, waitHours: number): number | undefined {
  const delayBefore = (retry: number) => FIRST_DELAYS[retry] ?? Math.min(30 * (retry - 1), LONGEST_DELAY);
  const waited = Array.from({ length: retries }, (_, retry) => delayBefore(retry)).reduce((sum, each) => sum + each, 0);
  return retries < FIRST_DELAYS.length || waited < waitHours * 3600 ? delayBefore(retries) : undefined;
}

/** A run that keeps checkpoints pushes nothing until its remote has said that the story is still this host's. */
async function obstacle({ host, dir, env }: RunContext, run: RunRecord): Promise<Stuck | undefined> {
  const stuck = (reason: string, passing = false) => ({ reason, pushed: false, passing });
  const withheld = findWithheldReason(run);
  if (withheld) return stuck(`the last commit adds ${withheld}. Resume the run to have that taken out.`);
  return saveCheckpoint(host, dir, env).then(
    (owner) => (owner ? stuck(movedTo(owner)) : undefined),
    (error: unknown) => stuck(getErrorMessage(error), mayPass(getErrorMessage(error))),
  );
}
