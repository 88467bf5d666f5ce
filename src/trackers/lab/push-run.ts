import { reachForge } from "../../forges/remote.js";
import { Checkout } from "../../git/checkout.js";
import { InputError } from "../../lib/errors.js";
import type { RunContext } from "../../run/context.js";
import { getStartCommit } from "../../run/rules/plan.js";
import { findWithheldReason, headAt, listCommits, type RunRecord } from "../../run/rules/record.js";
import { pushBranch } from "./push.js";
import { isLabTurn } from "./rules/assignment.js";

/** Puts a run's branch on the server. A single turn that has changed nothing needs no branch. */
export async function pushLabRun({ plan, repo, env, secrets }: RunContext, run: RunRecord): Promise<void> {
  const withheld = findWithheldReason(run);
  if (withheld) throw new InputError(`The last commit adds ${withheld}, so the push is denied.`);
  const opensPr = !isLabTurn(plan) && plan.lab?.from;
  if (listCommits(run).length === 0 && !opensPr) return;
  const checkout = new Checkout(plan.repo, env);
  const { origin } = await reachForge(checkout, env, { onlyOrigin: true });
  await repo.publish();
  await pushBranch(checkout, origin, {
    commit: headAt(run),
    branch: plan.branch,
    known: [getStartCommit(plan)],
    secrets,
    lfs: plan.lfs,
  });
}
