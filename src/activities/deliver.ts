import { ensurePullRequest } from "../adapters/forges/ensure-pull-request.js";
import { Checkout } from "../adapters/git/checkout.js";
import { reachRemote } from "../adapters/remote.js";
import { InputError, messageOf } from "../domain/errors.js";
import { prBody, prTitle } from "../domain/pr/text.js";
import type { DevelopStatus } from "../domain/run/endings.js";
import { headAt, type RunRecord, stepsOf } from "../domain/run/record.js";
import type { StepOf } from "../domain/run/steps.js";
import type { RunRef } from "../workflows/contract.js";
import type { Host, Workplace } from "./host.js";

/** Pushes the branch and opens or adopts its PR. Without a forge, the branch in the operator's repo is the delivery. */
export async function deliverRun(host: Host, ref: RunRef, status: DevelopStatus): Promise<void> {
  const place = await host.workplace(ref);
  const run = await place.dir.read();
  if (stepsOf(run, "delivery").length > 0) return;
  if (headAt(run) === run.plan.base.sha) throw new InputError("the run made no commit.");
  await host.record(place.dir, { kind: "delivery", at: new Date().toISOString(), ...(await ship(place, run, status)) });
}

async function ship(
  { plan, env, repo }: Workplace,
  run: RunRecord,
  status: DevelopStatus,
): Promise<Pick<StepOf<"delivery">, "pr" | "notices">> {
  const { settings, branch } = plan;
  const checkout = await Checkout.find(plan.repo, env);
  const published = await repo.publish();
  const { origin, forge } = await reachRemote(checkout, env, { openPr: settings.openPr, known: plan.forge });
  if (!forge) {
    if (!published)
      throw new InputError(
        `${branch} cannot be moved in ${plan.repo}. Check out another branch there, or rename that one if you have committed to it.`,
      );
    return { pr: null, notices: [] };
  }
  if (!origin) throw new InputError(`${plan.repo} no longer has a remote named origin.`);

  await origin.push(headAt(run), branch, plan).catch((error: unknown) => {
    // A rejection would only be repeated; anything else may be the network.
    throw new (/rejected|denied|40[13]|Authentication/i.test(messageOf(error)) ? InputError : Error)(
      `the push was refused: ${messageOf(error)}`,
    );
  });
  const { pr, adopted, notices } = await ensurePullRequest(forge, {
    head: branch,
    base: plan.base.branch,
    title: prTitle(plan),
    body: prBody(run, status),
    draft: settings.prDraft,
    labels: settings.prLabels,
    notify: settings.operatorLogin,
  }).catch((error: unknown) => {
    throw new InputError(`the branch is pushed, but its PR could not be opened: ${messageOf(error)}`);
  });
  return { pr: { url: pr.url, number: pr.number, adopted }, notices };
}
