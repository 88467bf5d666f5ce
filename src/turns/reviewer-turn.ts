import { writeFile } from "node:fs/promises";
import { citationProblems } from "../checks/rules/citations.js";
import { layerOf } from "../checks/setup/dependencies.js";
import { exists } from "../host/files.js";
import { INSIDE } from "../lib/sandbox-paths.js";
import type { Host, Workplace } from "../run/context.js";
import { parseHandoff } from "../run/rules/handoff/parse.js";
import { passes, reviewProblems, unansweredQuestions } from "../run/rules/handoff/validate.js";
import { costOf, headAt, ledgerAt } from "../run/rules/record.js";
import { skipsReview } from "../run/rules/verdict.js";
import { workspaceMounts } from "../run/sandbox-jobs.js";
import type { RunRef, TurnStanding } from "../workflows/contract.js";
import { reviewerBriefing } from "./prompts/reviewer.js";
import { takeTurn } from "./take-turn.js";

export async function reviewerTurn(host: Host, ref: RunRef, round: number, name: string): Promise<TurnStanding> {
  const place = await host.workplace(ref);
  const { plan } = place;
  const reviewer = plan.panel.find(({ role }) => role === name);
  if (!reviewer) throw new Error(`The run has no reviewer "${name}".`);
  const before = await place.dir.read();
  if (skipsReview(before, name, round)) return { costUsd: costOf(before).usd, wait: null };
  return takeTurn(place, round, {
    name,
    timeoutSeconds: plan.settings.reviewerTimeout,
    services: [],
    async workspace() {
      const artifacts = { source: place.dir.artifacts(round), target: INSIDE.artifacts, writable: false };
      const mounts = workspaceMounts(place, await reviewTree(place, round), { writable: false });
      return (await exists(artifacts.source)) ? [...mounts, artifacts] : mounts;
    },
    brief: (run, attempt) => reviewerBriefing(place, run, round, reviewer, attempt),
    async accept(run, written, attempt) {
      if ("problem" in written) return { kind: "invalid", problems: [written.problem] };
      const { handoff, problems } = parseHandoff(written.text);
      const ledger = ledgerAt(run, round, { beforeReviews: true });
      problems.push(...reviewProblems(handoff, reviewer, ledger, plan.story));
      if (attempt.problems.length === 0) problems.push(...unansweredQuestions(handoff, reviewer, ledger));
      if (passes(handoff, reviewer, ledger)) {
        const [head, base] = await Promise.all([
          host.filesOf(place, headAt(run, round)),
          host.filesOf(place, plan.base.sha),
        ]);
        problems.push(...(await citationProblems(handoff.criteria, head, base)));
      }
      return problems.length > 0 ? { kind: "invalid", problems } : { kind: "done", handoff };
    },
  });
}

/** The panel shares one clean copy of the commit. The coder's worktree can hold files that the commit does not. */
export async function reviewTree(place: Workplace, round: number): Promise<string> {
  const { host, dir, repo } = place;
  const sha = headAt(await dir.read(), round);
  const folder = dir.file("trees", `review-${sha}`);
  await host.locks.hold(folder, async () => {
    if (await exists(`${folder}.ready`)) return;
    await repo.exportTo(folder, sha);
    await (await layerOf(place, sha, round))?.copyInto(folder);
    await writeFile(`${folder}.ready`, "");
  });
  return folder;
}
