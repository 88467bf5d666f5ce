import { CANCELLED, type Decision } from "./endings.js";
import { getBehaviour } from "./kinds/index.js";
import { findCurrentStop, findWithheldReason, getPhase, isPaused, listCommits, type RunRecord } from "./record.js";
import { findRedispatchTime } from "./usage-limits.js";

/** The decisions that apply at a run's stop. A PR job is delivered and repeated through its own commands. */
export function listChoices(run: RunRecord): Decision[] {
  if (getPhase(run) !== "waiting") return [];
  return listStopChoices({
    isApproved: findCurrentStop(run)?.status === "approved",
    isStory: !getBehaviour(run.plan).prJob,
    hasWork: listCommits(run).length > 0 && !findWithheldReason(run),
  });
}

/** Whether a run is stopped until a person decides. */
export function needsPerson(run: RunRecord): boolean {
  return getPhase(run) === "waiting" && !findRedispatchTime(run) && getBehaviour(run.plan).stopNeedsPerson;
}

export function isStoppedByOperator(run: RunRecord): boolean {
  return isPaused(run) || findCurrentStop(run)?.summary === CANCELLED;
}

/** Lists the decisions that apply, with the most likely one first. */
export function listStopChoices({
  isApproved,
  isStory,
  hasWork,
}: Record<"isApproved" | "isStory" | "hasWork", boolean>): Decision[] {
  const choices: Decision[] = [];
  if (!isApproved) choices.push("resume");
  if (isStory && hasWork) choices.push("deliver");
  if (isStory) choices.push("redevelop");
  return [...choices, "abandon"];
}
