import { Checkout } from "../../adapters/git/checkout.js";
import { pushBranch } from "../../adapters/lab/push.js";
import { reachForge } from "../../adapters/remote.js";
import { InputError } from "../../domain/errors.js";
import { isLabTurn } from "../../domain/lab/assignment.js";
import { startOf } from "../../domain/run/plan.js";
import { commitsOf, headAt, type RunRecord, withheldOf } from "../../domain/run/record.js";
import type { Workplace } from "../host.js";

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
