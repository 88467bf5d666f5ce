import { saveCheckpoint } from "../fleet/checkpoint.js";
import { movedTo } from "../fleet/rules/checkpoint.js";
import { reachRemote } from "../forges/remote.js";
import { Checkout } from "../git/checkout.js";
import { masked } from "../git/secret-scanner.js";
import { getErrorMessage, InputError } from "../lib/errors.js";
import { redact } from "../lib/secrets.js";
import { clip, oneLine, plural } from "../lib/text.js";
import { notifyOfWait } from "../notifiers/run-notices.js";
import { ensurePullRequest } from "../pull-requests/ensure-pull-request.js";
import { publishJob } from "../pull-requests/publish.js";
import { forgeTrouble, mayPass, pushTrouble, type Shipped, type Stuck } from "../pull-requests/push-failures.js";
import { prBody, prTitle } from "../pull-requests/rules/text.js";
import type { Host, RunContext } from "../run/context.js";
import type { DevelopStatus } from "../run/rules/endings.js";
import { findWithheldReason, headAt, isDelivered, isPaused, listSteps, type RunRecord } from "../run/rules/record.js";
import { beginWait, endWait } from "../run/waits.js";
import { pushLabRun } from "../trackers/lab/push-run.js";
import { isLabTurn } from "../trackers/lab/rules/assignment.js";
import type { DeliveryFailure, DeliveryRetry, RunRef } from "../workflows/contract.js";

/** Seconds before each retry, while the forge does not answer. These are always made. */
const FIRST_DELAYS = [2, 10, 30];
const LONGEST_DELAY = 300;
/** A quarter of an hour. */
const RETRIES_BEFORE_NOTICE = 9;

/** Pushes the branch and opens or adopts its PR. Without a forge, the branch in the operator's repo is the delivery. */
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
  const outcome = (await obstacle(context, run)) ?? (await (run.plan.job ? publishJob : ship)(context, run, status));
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

async function ship(context: RunContext, run: RunRecord, status: DevelopStatus): Promise<Shipped | Stuck> {
  const { plan, env, repo, secrets } = context;
  if (plan.mode === "brief-review") return { pr: null, notices: [] };
  const { settings, branch } = plan;
  // The branch is how lab agents pass work on, so it is pushed with or without a PR.
  const stuck = plan.lab && (await pushLabRun(context, run).then(() => null, pushTrouble));
  if (stuck) return stuck;
  if (plan.lab && (isLabTurn(plan) || !settings.openPr)) return { pr: null, notices: [] };
  const checkout = await Checkout.find(plan.repo, env);
  const published = await repo.publish();
  const { origin, forge } = await reachRemote(checkout, env, { openPr: settings.openPr, known: plan.forge });
  if (!forge) {
    if (published) return { pr: null, notices: [] };
    throw new InputError(
      `${branch} cannot be moved in ${plan.repo}. Check out another branch there, or rename that one if you have committed to it.`,
    );
  }
  if (!origin) throw new InputError(`${plan.repo} no longer has a remote named origin.`);

  try {
    if (!plan.lab) await origin.push(headAt(run), branch, plan);
  } catch (error) {
    return pushTrouble(error);
  }
  try {
    const { pr, adopted, notices } = await ensurePullRequest(forge, {
      head: branch,
      base: plan.base.branch,
      title: prTitle(plan),
      body: await masked(prBody(run, status), secrets),
      draft: settings.prDraft,
      labels: settings.prLabels,
      notify: settings.operatorLogin,
      bots: settings.copilotReview && plan.forge?.kind === "github" ? ["copilot-pull-request-reviewer[bot]"] : [],
    });
    return { pr: { url: pr.url, number: pr.number, adopted }, notices };
  } catch (error) {
    return forgeTrouble("the branch is pushed, but its PR could not be opened", error, true);
  }
}
