import { CODER } from "../../engines/rules/agents.js";
import { leakBetween } from "../../git/leaks.js";
import type { RunContext } from "../../run/context.js";
import { parseHandoff } from "../../run/rules/handoff/parse.js";
import type { Try } from "../../run/rules/next-try.js";
import { headAt, type RunRecord } from "../../run/rules/record.js";
import type { WrittenHandoff } from "../../turns/handoff-file.js";
import { render } from "../../turns/prompts/render.js";
import { contextFiles, turnView } from "../../turns/prompts/views.js";
import type { Briefing, Role } from "../../turns/take-turn.js";
import type { Assignment } from "./rules/assignment.js";
import { readOutcome } from "./rules/outcome.js";

export async function labBriefing(context: RunContext, run: RunRecord, round: number, attempt: Try): Promise<Briefing> {
  const { kind, others = [] } = run.plan.lab ?? {};
  const view = {
    ...turnView(run, CODER, round, attempt),
    [kind ?? "general"]: true,
    others: others.join(", "),
    again: round > 1,
  };
  return { prompt: render("lab-turn", view), context: await contextFiles(context, run, round - 1) };
}

/** It is caught before the commit, since nothing in a branch's history can be taken back without force. */
export async function leakInTree(
  { repo, secrets }: RunContext,
  run: RunRecord,
  tree: string,
): Promise<string | undefined> {
  const leak = await leakBetween(repo.git, [headAt(run), tree], secrets);
  return (
    leak &&
    `Your files hold ${leak}, and cannot be committed with it. Take it out. A test can put a made-up one together as it runs.`
  );
}

export function judgeOutcome(written: WrittenHandoff, lab: Assignment): Awaited<ReturnType<Role["accept"]>> {
  const problems = "text" in written ? readOutcome(written.text, lab).problems : [written.problem];
  // Having a handoff is what lets the work of a turn count when its process died afterwards.
  return problems.length > 0
    ? { kind: "invalid", problems }
    : { kind: "done", handoff: parseHandoff("## Status: LGTM").handoff };
}
