import type { Host, RunContext } from "../run/context.js";
import { runEnded, toFailedEnding } from "../run/endings.js";
import type { Ending } from "../run/rules/endings.js";
import { getBehaviour } from "../run/rules/kinds/index.js";
import { computeCost, listSteps } from "../run/rules/record.js";
import { listWorkspaceMounts } from "../run/sandbox-jobs.js";
import { buildTriageBriefing } from "../turns/prompts/triage.js";
import { reviewTree } from "../turns/reviewer-turn.js";
import { takeTurn } from "../turns/take-turn.js";
import type { RunRef, TurnProgress } from "../workflows/contract.js";
import { postReplies } from "./publish.js";
import { requirePrJob } from "./rules/outcome.js";
import { findThreadsToFix, listDispositions } from "./rules/replies.js";
import { readTriage, TRIAGE } from "./rules/triage.js";

const NOTHING_TO_FIX: Ending = { status: "unchanged", summary: "Triage left nothing to fix." };

/** Runs one read-only turn that decides which comments need a fix, before the coder is paid to act on them. */
export async function triageTurn(host: Host, ref: RunRef): Promise<TurnProgress> {
  const context = await host.openRunContext(ref);
  const { dir, plan } = context;
  if (listSteps(await dir.read(), "triage").length === 0) {
    // If the turn fails, every thread goes to the coder.
    const turn = await askTriage(context).catch(toFailedEnding);
    if ("wait" in turn && turn.wait) return turn;
    const { claims, head } = requirePrJob(plan);
    const verdicts = await readTriage(
      (await dir.readHandoff(1, TRIAGE)) ?? "",
      claims,
      await host.readCommitFiles(context, head),
    );
    await host.record(dir, { kind: "triage", at: new Date().toISOString(), round: 1, verdicts });
  }
  const run = await dir.read();
  const left = new Set(findThreadsToFix(run).map(({ id }) => id));
  if (left.size === 0) throw runEnded(NOTHING_TO_FIX);
  if (getBehaviour(plan).endsAfter === "triage")
    throw runEnded({ status: "unchanged", summary: "The comments are sorted." });
  // Triage's answers do not depend on how the run ends, so they are posted now. Any that fail are posted at the end.
  const settled = listDispositions(run).filter(({ id }) => !left.has(id));
  if (plan.settings.openPr) await postReplies(context, run, settled).catch(() => {});
  return { costUsd: computeCost(run).usd, wait: null };
}

function askTriage(context: RunContext): Promise<TurnProgress> {
  return takeTurn(context, 1, {
    name: TRIAGE,
    timeoutSeconds: context.plan.settings.reviewerTimeout,
    services: [],
    workspace: async () => listWorkspaceMounts(context, await reviewTree(context, 1), { writable: false }),
    brief: (run, attempt) => buildTriageBriefing(context, run, attempt),
    accept: async () => ({ kind: "done", handoff: null }),
  });
}
