import { CODER } from "../../engines/rules/agents.js";
import { describeLeakBetween } from "../../git/leaks.js";
import type { RunContext } from "../../run/context.js";
import { parseHandoff } from "../../run/rules/handoff/parse.js";
import { findAssignment } from "../../run/rules/kinds/lab.js";
import type { Try } from "../../run/rules/next-try.js";
import { getHead, type RunRecord } from "../../run/rules/record.js";
import type { WrittenHandoff } from "../../turns/handoff-file.js";
import { buildCoderBriefing } from "../../turns/prompts/coder.js";
import { render } from "../../turns/prompts/render.js";
import { buildTurnView, readContextFiles } from "../../turns/prompts/views.js";
import type { Briefing, TurnJudgement } from "../../turns/take-turn.js";
import { isSingleTurn } from "./rules/assignment.js";
import { readOutcome } from "./rules/outcome.js";

/** A `kind:build` issue gets the coder's usual prompt, and any other gets the prompt for a single turn. */
export async function briefLabAgent(
  context: RunContext,
  run: RunRecord,
  round: number,
  attempt: Try,
): Promise<Briefing> {
  const assignment = findAssignment(run.plan);
  if (!assignment || !isSingleTurn(assignment)) return buildCoderBriefing(context, run, round, attempt);
  const view = {
    ...buildTurnView(run, CODER, round, attempt),
    [assignment.kind ?? "general"]: true,
    others: assignment.others.join(", "),
    again: round > 1,
  };
  return { prompt: render("lab-turn", view), context: await readContextFiles(context, run, round - 1) };
}

export async function judgeLabTurn(
  { repo, secrets }: RunContext,
  run: RunRecord,
  tree: string,
  written: WrittenHandoff,
): Promise<TurnJudgement | undefined> {
  // A credential has to be caught before the commit, since a lab branch is never force-pushed.
  const leak = await describeLeakBetween(repo.git, [getHead(run), tree], secrets);
  if (leak) {
    const problem = `Your files hold ${leak}, and cannot be committed with it. Take it out. A test can put a made-up one together as it runs.`;
    return { kind: "invalid", problems: [problem] };
  }
  const assignment = findAssignment(run.plan);
  if (!assignment || !isSingleTurn(assignment)) return undefined;
  const problems = "text" in written ? readOutcome(written.text, assignment).problems : [written.problem];
  if (problems.length > 0) return { kind: "invalid", problems };
  // A turn that has written its handoff counts, even if its process died afterwards.
  return { kind: "done", handoff: parseHandoff("## Status: LGTM").handoff };
}
