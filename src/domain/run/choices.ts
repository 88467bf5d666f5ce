import type { Decision } from "./endings.js";
import { commitsOf, currentStop, phaseOf, type RunRecord, withheldOf } from "./record.js";

/** The decisions that make sense at a run's stop. A PR's run has commands of its own for the other two. */
export function choicesOf(run: RunRecord): Decision[] {
  if (phaseOf(run) !== "waiting") return [];
  return choicesAt({
    isApproved: currentStop(run)?.status === "approved",
    isStory: !run.plan.job,
    hasWork: commitsOf(run).length > 0 && !withheldOf(run),
  });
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
