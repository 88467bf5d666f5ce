import { writeFile } from "node:fs/promises";
import { findCitationProblems } from "../checks/rules/citations.js";
import { findLayer } from "../checks/setup/dependencies.js";
import { exists } from "../host/files.js";
import { INSIDE } from "../lib/sandbox-paths.js";
import type { Host, RunContext } from "../run/context.js";
import { parseHandoff } from "../run/rules/handoff/parse.js";
import { findReviewProblems, listUnansweredQuestions, passes } from "../run/rules/handoff/validate.js";
import { computeCost, computeLedger, getHead } from "../run/rules/record.js";
import { skipsReview } from "../run/rules/skipped-reviews.js";
import { listWorkspaceMounts } from "../run/sandbox-jobs.js";
import type { RunRef, TurnProgress } from "../workflows/contract.js";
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
      return (await exists(artifacts.source)) ? [...mounts, artifacts] : mounts;
    },
    brief: (run, attempt) => buildReviewerBriefing(context, run, round, reviewer, attempt),
    async accept(run, written, attempt) {
      if ("problem" in written) return { kind: "invalid", problems: [written.problem] };
      const { handoff, problems } = parseHandoff(written.text);
      const ledger = computeLedger(run, round, { beforeReviews: true });
      problems.push(...findReviewProblems(handoff, reviewer, ledger, plan.story));
      if (attempt.problems.length === 0) problems.push(...listUnansweredQuestions(handoff, reviewer, ledger));
      if (passes(handoff, reviewer, ledger)) {
        const [head, base] = await Promise.all([
          host.readCommitFiles(context, getHead(run, round)),
          host.readCommitFiles(context, plan.base.sha),
        ]);
        problems.push(...(await findCitationProblems(handoff.criteria, head, base)));
      }
      return problems.length > 0 ? { kind: "invalid", problems } : { kind: "done", handoff };
    },
  });
}

/**
 * Returns a clean copy of the round's commit, which the panel shares. The coder's worktree may hold files that the
 * commit does not.
 */
export async function reviewTree(context: RunContext, round: number): Promise<string> {
  const { host, dir, repo } = context;
  const sha = getHead(await dir.read(), round);
  const folder = dir.file("trees", `review-${sha}`);
  await host.locks.hold(folder, async () => {
    if (await exists(`${folder}.ready`)) return;
    await repo.exportTo(folder, sha);
    await (await findLayer(context, sha, round))?.copyInto(folder);
    await writeFile(`${folder}.ready`, "");
  });
  return folder;
}
