import type { Decision } from "./endings.js";
import { commitsOf, currentStop, phaseOf, type RunRecord, withheldOf } from "./record.js";

/** The decisions that make sense at a run's stop. A PR's run has commands of its own for the other two. */
export function choicesOf(run: RunRecord): Decision[] {
  if (phaseOf(run) !== "waiting") return [];
  const isStory = !run.plan.job;
  const open = {
    resume: currentStop(run)?.status !== "approved",
    deliver: isStory && commitsOf(run).length > 0 && !withheldOf(run),
    redevelop: isStory,
    abandon: true,
  };
  return (Object.keys(open) as Decision[]).filter((decision) => open[decision]);
}
