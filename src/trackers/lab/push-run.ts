import { reachForge } from "../../forges/remote.js";
import { Checkout } from "../../git/checkout.js";
import { InputError } from "../../lib/errors.js";
import type { Workplace } from "../../run/context.js";
import { startOf } from "../../run/rules/plan.js";
import { commitsOf, headAt, type RunRecord, withheldOf } from "../../run/rules/record.js";
import { pushBranch } from "./push.js";
import { isLabTurn } from "./rules/assignment.js";

/** Puts a run's branch on the server. A single turn that has changed nothing needs no branch. */
export async function pushLabRun({ plan, repo, env, secrets }: Workplace, run: RunRecord): Promise<void> {
  const withheld = withheldOf(run);
  if (withheld) throw new InputError(`The last commit adds ${withheld}, so the push is denied.`);
  const opensPr = !isLabTurn(plan) && plan.lab?.from;
  if (commitsOf(run).length === 0 && !opensPr) return;
  const checkout = new Checkout(plan.repo, env);
  const { origin } = await reachForge(checkout, env, { onlyOrigin: true });
  await repo.publish();
  await pushBranch(checkout, origin, {
    commit: headAt(run),
    branch: plan.branch,
    known: [startOf(plan)],
    secrets,
    lfs: plan.lfs,
  });
}
