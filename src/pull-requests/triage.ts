import type { Host, Workplace } from "../run/context.js";
import { failedEnding, runEnded } from "../run/endings.js";
import type { Ending } from "../run/rules/endings.js";
import { costOf, stepsOf } from "../run/rules/record.js";
import { workspaceMounts } from "../run/sandbox-jobs.js";
import { triageBriefing } from "../turns/prompts/triage.js";
import { reviewTree } from "../turns/reviewer-turn.js";
import { takeTurn } from "../turns/take-turn.js";
import type { RunRef, TurnStanding } from "../workflows/contract.js";
import { postReplies } from "./publish.js";
import { jobOf } from "./rules/outcome.js";
import { claimsToFix, dispositionsOf } from "./rules/replies.js";
import { readTriage, TRIAGE } from "./rules/triage.js";

const NOTHING_TO_FIX: Ending = { status: "unchanged", summary: "Triage left nothing to fix." };

/** One read-only turn that sorts the comments before the coder is paid to act on them. */
export async function triageTurn(host: Host, ref: RunRef): Promise<TurnStanding> {
  const place = await host.workplace(ref);
  const { dir, plan } = place;
  if (stepsOf(await dir.read(), "triage").length === 0) {
    // If the turn fails, every claim proceeds.
    const turn = await askTriage(place).catch(failedEnding);
    if ("wait" in turn && turn.wait) return turn;
    const { claims, head } = jobOf(plan);
    const verdicts = await readTriage(
      (await dir.readHandoff(1, TRIAGE)) ?? "",
      claims,
      await host.filesOf(place, head),
    );
    await host.record(dir, { kind: "triage", at: new Date().toISOString(), round: 1, verdicts });
  }
  const run = await dir.read();
  const left = new Set(claimsToFix(run).map(({ id }) => id));
  if (left.size === 0) throw runEnded(NOTHING_TO_FIX);
  if (plan.trial === "triage") throw runEnded({ status: "unchanged", summary: "The comments are sorted." });
  // These answers hold however the run ends. Any that cannot be posted now are posted with the rest.
  const settled = dispositionsOf(run).filter(({ id }) => !left.has(id));
  if (plan.settings.openPr) await postReplies(place, run, settled).catch(() => {});
  return { costUsd: costOf(run).usd, wait: null };
}

function askTriage(place: Workplace): Promise<TurnStanding> {
  return takeTurn(place, 1, {
    name: TRIAGE,
    timeoutSeconds: place.plan.settings.reviewerTimeout,
    services: [],
    workspace: async () => workspaceMounts(place, await reviewTree(place, 1), { writable: false }),
    brief: (run, attempt) => triageBriefing(place, run, attempt),
    accept: async () => ({ kind: "done", handoff: null }),
  });
}
