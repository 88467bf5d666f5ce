import { CleanCopy } from "../checks/clean-copy.js";
import { prepareEvidenceMount } from "../checks/evidence/survivors.js";
import { findLayer } from "../checks/setup/dependencies.js";
import { exists } from "../host/files.js";
import { INSIDE } from "../lib/sandbox-paths.js";
import type { Host, RunContext } from "../run/context.js";
import { computeCost, getHead } from "../run/rules/record.js";
import { skipsReview } from "../run/rules/skipped-reviews.js";
import { listWorkspaceMounts } from "../run/sandbox-jobs.js";
import type { RunRef, TurnProgress } from "../workflows/contract.js";
import { judgeReview } from "./judge-review.js";
import { buildReviewerBriefing } from "./prompts/reviewer.js";
import { takeTurn } from "./take-turn.js";

export async function reviewerTurn(host: Host, ref: RunRef, round: number, name: string): Promise<TurnProgress> {
  const context = await host.openRunContext(ref);
  const { plan } = context;
  const reviewer = plan.panel.find(({ role }) => role === name);
  if (!reviewer) throw new Error(`The run has no reviewer "${name}".`);
  const before = await context.dir.read();
  if (skipsReview(before, name, round)) return { costUsd: computeCost(before).usd, wait: null };
  return takeTurn(context, round, {
    name,
    timeoutSeconds: plan.settings.reviewerTimeout,
    services: [],
    async workspace() {
      const artifacts = { source: context.dir.artifacts(round), target: INSIDE.artifacts, writable: false };
      const mounts = listWorkspaceMounts(context, await reviewTree(context, round), { writable: false });
      mounts.push(await prepareEvidenceMount(context, round));
      return (await exists(artifacts.source)) ? [...mounts, artifacts] : mounts;
    },
    brief: (run, attempt) => buildReviewerBriefing(context, run, round, reviewer, attempt),
    async accept(run, written, attempt) {
      if ("problem" in written) return { kind: "invalid", problems: [written.problem] };
      return judgeReview(context, { run, round, reviewer, text: written.text, attempt });
    },
  });
}

/**
 * Returns a clean copy of the round's commit, which the panel shares. The coder's worktree may hold files that the
 * commit does not.
 */
export async function reviewTree(context: RunContext, round: number): Promise<string> {
  const sha = getHead(await context.dir.read(), round);
  const copy = new CleanCopy(context, `review-${sha}`);
  await context.host.locks.hold(copy.tree, async () => {
    if (await exists(copy.ready)) return;
    await copy.ensure({ on: sha, layer: await findLayer(context, sha, round), withoutHome: true });
  });
  return copy.tree;
}
