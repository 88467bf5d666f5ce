import { writeFile } from "node:fs/promises";
import { exists } from "../adapters/host/files.js";
import { parseHandoff } from "../domain/handoff/parse.js";
import { reviewProblems } from "../domain/handoff/validate.js";
import { headAt, ledgerAt } from "../domain/run/record.js";
import type { RunRef } from "../workflows/contract.js";
import type { Host, Workplace } from "./host.js";
import { reviewerBriefing } from "./prompts/reviewer.js";
import { workspaceMounts } from "./sandboxed.js";
import { takeTurn } from "./turn.js";

export async function reviewerTurn(host: Host, ref: RunRef, round: number, name: string): Promise<void> {
  const place = await host.workplace(ref);
  const { plan } = place;
  const reviewer = plan.panel.find(({ role }) => role === name);
  if (!reviewer) throw new Error(`The run has no reviewer "${name}".`);
  await takeTurn(place, round, {
    agent: reviewer,
    timeoutSeconds: plan.settings.reviewerTimeout,
    workspace: async () => workspaceMounts(place, await reviewTree(place, round), { writable: false }),
    brief: (run, attempt) => reviewerBriefing(place, run, round, reviewer, attempt),
    async accept(run, written) {
      if ("problem" in written) return { kind: "invalid", problems: [written.problem] };
      const { handoff, problems } = parseHandoff(written.text);
      problems.push(
        ...reviewProblems(handoff, reviewer, ledgerAt(run, round, { beforeReviews: true }), plan.story.criteria),
      );
      return problems.length > 0 ? { kind: "invalid", problems } : { kind: "done", handoff };
    },
  });
}

/** The panel shares one clean copy of the commit. The coder's worktree can hold files that the commit does not. */
async function reviewTree({ host, dir, repo }: Workplace, round: number): Promise<string> {
  const sha = headAt(await dir.read(), round);
  const folder = dir.file("trees", `review-${sha}`);
  await host.locks.hold(folder, async () => {
    if (await exists(`${folder}.ready`)) return;
    await repo.exportTo(folder, sha);
    await writeFile(`${folder}.ready`, "");
  });
  return folder;
}
