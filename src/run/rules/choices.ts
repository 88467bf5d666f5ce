import { isAskedByWatcher } from "../../pull-requests/rules/job.js";
import type { Decision } from "./endings.js";
import { currentStop, findWithheldReason, getPhase, listCommits, type RunRecord } from "./record.js";
import { redispatchAt } from "./usage-limits.js";

/** The decisions that make sense at a run's stop. A PR's run has commands of its own for the other two. */
export function listChoices(run: RunRecord): Decision[] {
  if (getPhase(run) !== "waiting") return [];
  return choicesAt({
    isApproved: currentStop(run)?.status === "approved",
    isStory: !run.plan.job,
    hasWork: listCommits(run).length > 0 && !findWithheldReason(run),
  });
}

/** Whether a run stands still until a person decides. A PR's watcher deals with the runs that it started. */
export function needsPerson(run: RunRecord): boolean {
  const { job, mode } = run.plan;
  const isAttended = mode === "brief-review" || (job !== null && isAskedByWatcher(job.ask));
  return getPhase(run) === "waiting" && !redispatchAt(run) && !isAttended && !run.plan.trial;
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
