import { saveCheckpoint } from "../fleet/checkpoint.js";
import { describeMove } from "../fleet/rules/checkpoint.js";
import { getErrorMessage } from "../lib/errors.js";
import { redact } from "../lib/secrets.js";
import { clip, plural, toOneLine } from "../lib/text.js";
import { notifyOfWait } from "../notifiers/run-notices.js";
import { mayPass, type Stuck } from "../pull-requests/push-failures.js";
import type { Host, RunContext } from "../run/context.js";
import type { DevelopStatus } from "../run/rules/endings.js";
import { findWithheldReason, isDelivered, isPaused, listSteps, type RunRecord } from "../run/rules/record.js";
import { beginWait, endWait } from "../run/waits.js";
import type { DeliveryFailure, DeliveryRetry, RunRef } from "../workflows/contract.js";
import { KIND_STEPS } from "./kind-steps.js";

/**
 * The seconds before each of the first retries, when the forge does not answer. These retries are made whatever the
 * settings say.
 */
const FIRST_DELAYS = [2, 10, 30];
const LONGEST_DELAY = 300;
/** The operator is notified after this many retries, which take about a quarter of an hour. */
const RETRIES_BEFORE_NOTICE = 9;

/**
 * Delivers a run as its kind requires. If the forge does not answer, it returns how long to wait before the next try.
 */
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
    (await findObstacle(context, run)) ?? (await KIND_STEPS[run.plan.kind.name].deliver(context, run, status));
  if ("pr" in outcome) {
    await endWait(host, dir, "forge");
    const number = listSteps(run, "stop").length + 1;
    await host.record(dir, { kind: "delivery", at: new Date().toISOString(), number, ...outcome });
    return null;
  }
  const reason = clip(redact(outcome.reason, context.secrets), 2000);
  const { pushed, raced, passing: unanswered } = outcome;
  const { deliveryWaitHours, retryDelayScale } = run.plan.settings;
  const delay = unanswered && !isPaused(run) ? getNextDelay(retries, deliveryWaitHours) : undefined;
  if (delay === undefined) return { deliveryError: `Delivery failed: ${reason}`, pushed, raced, unanswered };
  const message = `${toOneLine(reason).replace(/\.$/, "")}. Delivery is tried again for up to ${plural(deliveryWaitHours, "hour")}.`;
  const wait = { reason: "forge" as const, message };
  if (retries > 0) await beginWait(host, dir, wait);
  if (retries === RETRIES_BEFORE_NOTICE) await notifyOfWait(host.home, run, wait, env);
  return { retryInMs: Math.ceil(delay * 1000 * retryDelayScale) };
}

/** The seconds before the next retry. Undefined once the earlier delays add up to `waitHours`. */
function getNextDelay(retries: number, waitHours: number): number | undefined {
  const getDelay = (retry: number) => FIRST_DELAYS[retry] ?? Math.min(30 * (retry - 1), LONGEST_DELAY);
  let waited = 0;
  for (let retry = 0; retry < retries; retry++) waited += getDelay(retry);
  return retries < FIRST_DELAYS.length || waited < waitHours * 3600 ? getDelay(retries) : undefined;
}

/**
 * Finds what keeps a run from pushing: a commit that adds a credential, or a checkpoint remote that does not confirm
 * that this host still owns the story.
 */
async function findObstacle({ host, dir, env }: RunContext, run: RunRecord): Promise<Stuck | undefined> {
  const fail = (reason: string, passing = false) => ({ reason, pushed: false, passing });
  const withheld = findWithheldReason(run);
  if (withheld) return fail(`the last commit adds ${withheld}. Resume the run to have that taken out.`);
  try {
    const owner = await saveCheckpoint(host, dir, env);
    return owner ? fail(describeMove(owner)) : undefined;
  } catch (error) {
    const message = getErrorMessage(error);
    return fail(message, mayPass(message));
  }
}
