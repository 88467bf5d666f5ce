import { ApplicationFailure, Context } from "@temporalio/activity";
import { ensurePullRequest } from "../adapters/forges/ensure-pull-request.js";
import { Checkout } from "../adapters/git/checkout.js";
import { reachRemote } from "../adapters/remote.js";
import { masked } from "../adapters/secrets.js";
import { InputError, messageOf } from "../domain/errors.js";
import { movedTo } from "../domain/fleet/checkpoint.js";
import { isLabTurn } from "../domain/lab/assignment.js";
import { prBody, prTitle } from "../domain/pr/text.js";
import type { DevelopStatus } from "../domain/run/endings.js";
import { headAt, isDelivered, type RunRecord, stepsOf, withheldOf } from "../domain/run/record.js";
import { redact } from "../domain/secrets.js";
import { clip } from "../domain/text.js";
import type { DeliveryFailure, RunRef } from "../workflows/contract.js";
import { saveCheckpoint } from "./fleet/checkpoint.js";
import type { Host, Workplace } from "./host.js";
import { pushLabRun } from "./lab/push.js";
import { publishJob } from "./pr/publish.js";
import { forgeTrouble, pushTrouble, type Shipped, type Stuck } from "./shipping.js";

/** Seconds before each retry, while the forge does not answer. */
const DELAYS = [2, 10, 30];

/** Pushes the branch and opens or adopts its PR. Without a forge, the branch in the operator's repo is the delivery. */
export async function deliverRun(host: Host, ref: RunRef, status: DevelopStatus): Promise<DeliveryFailure | null> {
  const place = await host.workplace(ref);
  const run = await place.dir.read();
  if (isDelivered(run)) return null;
  const outcome = (await obstacle(place, run)) ?? (await (run.plan.job ? publishJob : ship)(place, run, status));
  if ("pr" in outcome) {
    const number = stepsOf(run, "stop").length + 1;
    await host.record(place.dir, { kind: "delivery", at: new Date().toISOString(), number, ...outcome });
    return null;
  }
  const message = clip(redact(outcome.reason, place.secrets), 2000);
  const delay = outcome.passing ? DELAYS[Context.current().info.attempt - 1] : undefined;
  const { pushed, raced, passing: unanswered } = outcome;
  if (delay === undefined) return { deliveryError: `Delivery failed: ${message}`, pushed, raced, unanswered };
  throw ApplicationFailure.create({
    message,
    nextRetryDelay: Math.ceil(delay * 1000 * run.plan.settings.retryDelayScale),
  });
}

/** A run that keeps checkpoints pushes nothing until its remote has said that the story is still this host's. */
async function obstacle({ host, dir, env }: Workplace, run: RunRecord): Promise<Stuck | undefined> {
  const stuck = (reason: string, passing = false) => ({ reason, pushed: false, passing });
  const withheld = withheldOf(run);
  if (withheld) return stuck(`the last commit adds ${withheld}. Resume the run to have that taken out.`);
  return saveCheckpoint(host, dir, env).then(
    (owner) => (owner ? stuck(movedTo(owner)) : undefined),
    (error: unknown) => stuck(messageOf(error), true),
  );
}

async function ship(place: Workplace, run: RunRecord, status: DevelopStatus): Promise<Shipped | Stuck> {
  const { plan, env, repo, secrets } = place;
  if (plan.mode === "brief-review") return { pr: null, notices: [] };
  const { settings, branch } = plan;
  // The branch is how lab agents pass work on, so it is pushed with or without a PR.
  const stuck = plan.lab && (await pushLabRun(place, run).then(() => null, pushTrouble));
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
