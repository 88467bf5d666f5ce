import { clip } from "../../../lib/text.js";
import { MAX_GUIDANCE } from "../../../run/rules/endings.js";
import { isSameStory } from "../../../run/rules/identity.js";
import { findAssignment } from "../../../run/rules/kinds/lab.js";
import { getStartCommit } from "../../../run/rules/plan.js";
import { findCurrentStop, getPhase, listCommits, type RunRecord } from "../../../run/rules/record.js";
import { parseTrackerText } from "../../../run/rules/story.js";
import type { Answer } from "../../rules/answers.js";
import type { StoryStatus } from "../../rules/story-status.js";
import type { Question } from "../../rules/sync-state.js";
import { selectThread } from "./assignment.js";
import { findRefusal, isReceipt, type Thread } from "./thread.js";

/** The question for a human, while one of this agent's issues is blocked or has the human gate. */
export function findQuestion(
  thread: Thread,
  agent: string,
  { run, question }: StoryStatus,
  repo: string,
): Question | undefined {
  const isHeld =
    !findRefusal(thread, agent, ["blocked"]) ||
    (thread.gated && !findRefusal({ ...thread, gated: false }, agent, ["ready"]));
  if (!isHeld) return undefined;
  const blocker = thread.comments.findLast(({ forms }) => forms.at(-1)?.tag === "BLOCKED");
  const own = !run || getPhase(run) === "waiting" ? question : null;
  return {
    key: `lab-${thread.number}-${blocker?.id ?? 0}`,
    reason: own?.reason ?? "blocked",
    summary: own?.summary ?? clip(blocker?.forms.at(-1)?.text ?? "A human has stopped it.", 2000),
    retry: own?.retry ?? "redevelop",
    actions: [`story-develop lab requeue ${thread.number} --repo ${repo} --to ${agent} TEXT`, ...(own?.actions ?? [])],
  };
}

interface Since {
  /** The receipt of the claim that the run stopped under, and that of the new claim. */
  earlier: number;
  now: number;
  branches: readonly { name: string; commit: string }[];
}

/** The answer that continues a stopped run under a new claim. There is none if the issue or its branch has changed. */
export function findAnswers(thread: Thread, run: RunRecord, { earlier, now, branches }: Since): Answer[] {
  const { plan } = run;
  const since = thread.comments.filter(({ id }) => id > earlier && id < now);
  const tip = branches.find(({ name }) => name === plan.branch)?.commit;
  const isUnchanged =
    thread.kind === findAssignment(plan)?.kind &&
    hasSameText(thread, run) &&
    (!tip || [getStartCommit(plan), ...listCommits(run)].includes(tip)) &&
    !since.some(isReceipt);
  if (!isUnchanged || getPhase(run) !== "waiting") return [];
  if (findCurrentStop(run)?.deliveryError) return [{ verb: "deliver" }];
  const answers = since.filter(({ forms }) => !forms.some(({ tag }) => tag === "EVIDENCE" || tag === "BLOCKED"));
  const quotes = selectThread(answers, MAX_GUIDANCE * 0.8).map(({ by, body }) => `${by} wrote on the issue:\n${body}`);
  return [{ verb: "resume", text: clip(quotes.join("\n\n"), MAX_GUIDANCE) }];
}

function hasSameText({ title, body }: Thread, { plan }: RunRecord): boolean {
  try {
    return isSameStory(plan, parseTrackerText(title, body, "The issue"));
  } catch {
    // The text is not a valid story. Starting a new run then fails, and reports the reason.
    return false;
  }
}
