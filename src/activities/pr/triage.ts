import { ApplicationFailure } from "@temporalio/activity";
import { jobOf } from "../../domain/pr/outcome.js";
import { claimsToFix, dispositionsOf } from "../../domain/pr/replies.js";
import { readTriage, TRIAGE } from "../../domain/pr/triage.js";
import type { Ending } from "../../domain/run/endings.js";
import { costOf, stepsOf } from "../../domain/run/record.js";
import { RUN_ENDED, type RunRef, type TurnStanding } from "../../workflows/contract.js";
import { runEnded } from "../endings.js";
import type { Host, Workplace } from "../host.js";
import { triageBriefing } from "../prompts/triage.js";
import { reviewTree } from "../reviewer.js";
import { workspaceMounts } from "../sandboxed.js";
import { takeTurn } from "../turn.js";
import { postReplies } from "./publish.js";

const NOTHING_TO_FIX: Ending = { status: "unchanged", summary: "Triage left nothing to fix." };

/** One read-only turn that sorts the comments before the coder is paid to act on them. */
export async function triageTurn(host: Host, ref: RunRef): Promise<TurnStanding> {
  const place = await host.workplace(ref);
  const { dir, plan } = place;
  if (stepsOf(await dir.read(), "triage").length === 0) {
    const standing = await askTriage(place);
    if (standing?.wait) return standing;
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
  // These answers hold however the run ends. Any that cannot be posted now are posted with the rest.
  const settled = dispositionsOf(run).filter(({ id }) => !left.has(id));
  if (plan.settings.openPr) await postReplies(place, run, settled).catch(() => {});
  return { costUsd: costOf(run).usd, wait: null };
}

/** Undefined if the turn failed, and every claim then proceeds. Trouble that the coder would have too stops the run. */
async function askTriage(place: Workplace): Promise<TurnStanding | undefined> {
  try {
    return await takeTurn(place, 1, {
      name: TRIAGE,
      timeoutSeconds: place.plan.settings.reviewerTimeout,
      services: [],
      workspace: async () => workspaceMounts(place, await reviewTree(place, 1), { writable: false }),
      brief: (run, attempt) => triageBriefing(place, run, attempt),
      accept: async () => ({ kind: "done", handoff: null }),
    });
  } catch (error) {
    const ended = error instanceof ApplicationFailure && error.type === RUN_ENDED;
    if (!ended || (error.details?.[0] as Ending | undefined)?.status !== "failed") throw error;
    return undefined;
  }
}
