import { reachForge } from "../../forges/remote.js";
import { Checkout } from "../../git/checkout.js";
import { InputError } from "../../lib/errors.js";
import { deliverStory } from "../../pull-requests/deliver-story.js";
import { type Shipped, type Stuck, toPushFailure } from "../../pull-requests/push-failures.js";
import type { RunContext } from "../../run/context.js";
import type { DevelopStatus } from "../../run/rules/endings.js";
import { getBehaviour } from "../../run/rules/kinds/index.js";
import { getStartCommit } from "../../run/rules/plan.js";
import { findWithheldReason, getHead, listCommits, type RunRecord } from "../../run/rules/record.js";
import { pushBranch } from "./push.js";

/** Lab agents pass work on through branches, so the branch is pushed whether or not it gets a PR. */
export async function deliverLabRun(
  context: RunContext,
  run: RunRecord,
  status: DevelopStatus,
): Promise<Shipped | Stuck> {
  const { plan } = context;
  const stuck = await pushLabRun(context, run).then(() => null, toPushFailure);
  if (stuck) return stuck;
  if (getBehaviour(plan).isSingleTurn || !plan.settings.openPr) return { pr: null, notices: [] };
  return deliverStory(context, run, status, { isPushed: true });
}

/** Pushes a run's branch. A run without commits is not pushed, unless it will open a PR for work that it continues. */
export async function pushLabRun({ plan, repo, env, secrets }: RunContext, run: RunRecord): Promise<void> {
  const withheld = findWithheldReason(run);
  if (withheld) throw new InputError(`The last commit adds ${withheld}, so the push is denied.`);
  const { isSingleTurn, start } = getBehaviour(plan);
  const opensPr = !isSingleTurn && start !== null;
  if (listCommits(run).length === 0 && !opensPr) return;
  const checkout = new Checkout(plan.repo, env);
  const { origin } = await reachForge(checkout, env, { onlyOrigin: true });
  await repo.publish();
  await pushBranch(checkout, origin, {
    commit: getHead(run),
    branch: plan.branch,
    known: [getStartCommit(plan)],
    secrets,
    lfs: plan.lfs,
  });
}
