import { clip, fence, printable } from "../lib/text.js";
import type { Host, RunContext } from "../run/context.js";
import { runEnded, toFailedEnding } from "../run/endings.js";
import type { Ending } from "../run/rules/endings.js";
import { getBehaviour } from "../run/rules/kinds/index.js";
import { awaitsBrief } from "../run/rules/plan.js";
import { computeCost, listSteps, type RunRecord } from "../run/rules/record.js";
import { listWorkspaceMounts } from "../run/sandbox-jobs.js";
import { render } from "../turns/prompts/render.js";
import { buildTurnView, readContextFiles } from "../turns/prompts/views.js";
import { reviewTree } from "../turns/reviewer-turn.js";
import { takeTurn } from "../turns/take-turn.js";
import type { RunRef, TurnProgress } from "../workflows/contract.js";
import { BRIEF_REVIEW, type Brief, canSkipApproval, MAX_ADDENDUM, readDraft } from "./rules/brief.js";

/** The brief review comes before the coder's first round. */
const ROUND = 0;

/** One read-only turn on the commit that the coder would start from. The run then waits for its draft to be approved. */
export async function briefTurn(host: Host, ref: RunRef): Promise<TurnProgress> {
  const context = await host.openRunContext(ref);
  const { dir, plan } = context;
  const { brief } = getBehaviour(plan);
  if (brief && listSteps(await dir.read(), "brief").length === 0) {
    const turn = await askForDraft(context, brief).catch(toFailedEnding);
    if ("wait" in turn && turn.wait) return turn;
    const written = printable((await dir.readHandoff(ROUND, BRIEF_REVIEW)) ?? "").trim();
    const problems = "summary" in turn ? [turn.summary] : readDraft(written).problems;
    const draft = clip(written, MAX_ADDENDUM);
    const unheld = canSkipApproval(written, brief);
    await host.record(dir, { kind: "brief", at: new Date().toISOString(), round: ROUND, draft, problems, unheld });
  }
  const run = await dir.read();
  if (awaitsBrief(run.plan)) throw runEnded(toEnding(run));
  return { costUsd: computeCost(run).usd, wait: null };
}

function toEnding(run: RunRecord): Ending {
  const [problem] = listSteps(run, "brief")[0]?.problems ?? [];
  return {
    status: getBehaviour(run.plan).endsAfter === "brief review" ? "unchanged" : "held_for_brief_review",
    summary: problem
      ? `The brief review gave no usable draft. ${problem}`
      : "The brief review has drafted an addendum.",
  };
}

function askForDraft(context: RunContext, { since }: Brief): Promise<TurnProgress> {
  const { settings, story } = context.plan;
  const { prd, prd_sections } = story.metadata;
  return takeTurn(context, ROUND, {
    name: BRIEF_REVIEW,
    timeoutSeconds: settings.reviewerTimeout,
    services: [],
    workspace: async () => listWorkspaceMounts(context, await reviewTree(context, ROUND), { writable: false }),
    async brief(run, attempt) {
      const source = prd !== undefined && fence(clip(JSON.stringify({ prd, prd_sections }), 4000), "json");
      const view = { ...buildTurnView(run, BRIEF_REVIEW, ROUND, attempt), prd: source, since };
      return { prompt: render(BRIEF_REVIEW, view), context: await readContextFiles(context, run, ROUND) };
    },
    async accept(_, written, attempt) {
      if ("problem" in written) return { kind: "invalid", problems: [written.problem] };
      // After one correction the draft is accepted as it is, because a person can still edit it.
      const { problems } = readDraft(written.text);
      return problems.length > 0 && attempt.problems.length === 0
        ? { kind: "invalid", problems }
        : { kind: "done", handoff: null };
    },
  });
}
