import type { Decision } from "./endings.js";
import { getBehaviour } from "./kinds/index.js";
import { currentStop, findWithheldReason, getPhase, listCommits, type RunRecord } from "./record.js";
import { redispatchAt } from "./usage-limits.js";

/** The decisions that make sense at a run's stop. A PR's run has commands of its own for the other two. */
export function listChoices(run: RunRecord): Decision[] {
  if (getPhase(run) !== "waiting") return [];
  return choicesAt({
    isApproved: currentStop(run)?.status === "approved",
    isStory: !getBehaviour(run.plan).prJob,
    hasWork: listCommits(run).length > 0 && !findWithheldReason(run),
  });
}

/** Whether a run stands still until a person decides. */
export function needsPerson(run: RunRecord): boolean {
  return getPhase(run) === "waiting" && !redispatchAt(run) && getBehaviour(run.plan).stopNeedsPerson;
}

/** The likeliest comes first. */
export function choicesAt({
  isApproved,
  isStory,
  hasWork,
}: Record<"isApproved" | "isStory" | "hasWork", boolean>): Decision[] {
  const open = { resume: !isApproved, deliver: isStory && hasWork, redevelop: isStory, abandon: true };
  return (Object.keys(open) as Decision[]).filter((decision) => open[decision]);
}
