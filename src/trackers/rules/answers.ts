import type { Decision } from "../../run/rules/endings.js";
import { currentStop, getPhase } from "../../run/rules/record.js";
import { applySignal } from "../../run/rules/signals.js";
import type { StoryStatus } from "./story-status.js";
import type { PendingCommand, Question, SyncState } from "./sync-state.js";

/** What a person has said on a tracker. */
export interface Answer {
  verb: Decision | Question["retry"];
  text?: string | undefined;
  addendum?: string | undefined;
  /** The comment that says it. */
  comment?: number | undefined;
}

export type Consequence =
  { command: PendingCommand } | { own: "start" | "watch" | "done" | "abandoned" } | { ignored: string };

/** An answer means what the same signal would, and names the stop, so that the first of the two is the one that counts. */
export function decideConsequence({ run, question }: StoryStatus, { verb, text, addendum }: Answer): Consequence {
  const retry = question?.retry;
  if (verb === "accept") return { own: "done" };
  if (verb === "start" || (retry === "start" && (verb === "resume" || verb === "redevelop"))) return { own: "start" };
  if (verb === "watch" || (retry === "watch" && verb === "resume")) return { own: "watch" };
  if (verb === "abandon" && question && retry !== "watch" && (!run || getPhase(run) !== "waiting"))
    return { own: "abandoned" };
  const stop = run && currentStop(run);
  if (!stop) return { ignored: run ? "The run is still working." : "The story has no run." };
  const said = verb === "resume" && { ...(text && { answer: text }), ...(addendum !== undefined && { addendum }) };
  const command = { name: verb, argument: { run_id: run.plan.runId, when: stop.number, ...said } };
  const effect = applySignal(run, { id: "", ...command }, "");
  return "ignored" in effect ? effect : { command };
}

/** The command that a run has still to take. */
export function stillPending({ pending }: SyncState, { run }: StoryStatus): PendingCommand | null {
  return pending && run && !("ignored" in applySignal(run, { id: "", ...pending }, "")) ? pending : null;
}

/** What it means that a story with an earlier run has been found ready. */
export function impliedAnswer({ state, question }: StoryStatus, redevelopsWhenReopened: boolean): Answer | undefined {
  if (state === "abandoned" || (state === "done" && redevelopsWhenReopened)) return { verb: "redevelop" };
  if (state !== "stopped" || !question || question.reason === "brief_review") return undefined;
  // Accepting it ended the story, which has been reopened since.
  return { verb: question.retry === "accept" ? "redevelop" : question.retry };
}

export function spends(consequence: Consequence): boolean {
  if ("command" in consequence)
    return consequence.command.name === "resume" || consequence.command.name === "redevelop";
  return "own" in consequence && consequence.own === "start";
}

/** For a story that is over on its tracker: the command that gives up a run which waits for an answer. */
export function buildAbandonCommand(storyStatus: StoryStatus): PendingCommand | undefined {
  const abandon =
    storyStatus.run && getPhase(storyStatus.run) === "waiting" && decideConsequence(storyStatus, { verb: "abandon" });
  return abandon && "command" in abandon ? abandon.command : undefined;
}
