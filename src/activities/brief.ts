import { BRIEF_REVIEW, MAX_ADDENDUM, passesUnheld, readDraft } from "../domain/brief.js";
import type { Ending } from "../domain/run/endings.js";
import { awaitsBrief } from "../domain/run/plan.js";
import { costOf, type RunRecord, stepsOf } from "../domain/run/record.js";
import { clip, fence, printable } from "../domain/text.js";
import type { RunRef, TurnStanding } from "../workflows/contract.js";
import { failedEnding, runEnded } from "./endings.js";
import type { Host, Workplace } from "./host.js";
import { render } from "./prompts/render.js";
import { contextFiles, turnView } from "./prompts/views.js";
import { reviewTree } from "./reviewer.js";
import { workspaceMounts } from "./sandboxed.js";
import { takeTurn } from "./turn.js";

/** It comes before the coder's first. */
const ROUND = 0;

/** One read-only turn on the commit that the coder would start from. The run then waits for its draft to be approved. */
export async function briefTurn(host: Host, ref: RunRef): Promise<TurnStanding> {
  const place = await host.workplace(ref);
  const { dir, plan } = place;
  if (plan.brief && stepsOf(await dir.read(), "brief").length === 0) {
    const turn = await askForDraft(place).catch(failedEnding);
    if ("wait" in turn && turn.wait) return turn;
    const written = printable((await dir.readHandoff(ROUND, BRIEF_REVIEW)) ?? "").trim();
    const problems = "summary" in turn ? [turn.summary] : readDraft(written).problems;
    const [draft, unheld] = [clip(written, MAX_ADDENDUM), passesUnheld(written, plan.brief)];
    await host.record(dir, { kind: "brief", at: new Date().toISOString(), round: ROUND, draft, problems, unheld });
  }
  const run = await dir.read();
  if (awaitsBrief(run.plan)) throw runEnded(endingOf(run));
  return { costUsd: costOf(run).usd, wait: null };
}

function endingOf(run: RunRecord): Ending {
  const [problem] = stepsOf(run, "brief")[0]?.problems ?? [];
  return {
    status: run.plan.mode === "brief-review" ? "unchanged" : "held_for_brief_review",
    summary: problem
      ? `The brief review gave no usable draft. ${problem}`
      : "The brief review has drafted an addendum.",
  };
}

function askForDraft(place: Workplace): Promise<TurnStanding> {
  const { settings, story, brief } = place.plan;
  const { prd, prd_sections } = story.metadata;
  return takeTurn(place, ROUND, {
    name: BRIEF_REVIEW,
    timeoutSeconds: settings.reviewerTimeout,
    services: [],
    workspace: async () => workspaceMounts(place, await reviewTree(place, ROUND), { writable: false }),
    async brief(run, attempt) {
      const source = prd !== undefined && fence(clip(JSON.stringify({ prd, prd_sections }), 4000), "json");
      const view = { ...turnView(run, BRIEF_REVIEW, ROUND, attempt), prd: source, since: brief?.since };
      return { prompt: render(BRIEF_REVIEW, view), context: await contextFiles(place, run, ROUND) };
    },
    async accept(_, written, attempt) {
      if ("problem" in written) return { kind: "invalid", problems: [written.problem] };
      // After its one correction, a person can still make something of whatever it has written.
      const { problems } = readDraft(written.text);
      return problems.length > 0 && attempt.problems.length === 0
        ? { kind: "invalid", problems }
        : { kind: "done", handoff: null };
    },
  });
}
