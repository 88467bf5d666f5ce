import { clip, oneLine } from "../lib/text.js";
import type { Plan } from "../run/rules/plan.js";
import type { Spender } from "../spend/usage.js";

/** How a run is named in the ledger. Each sample of an eval has a repository of its own, so they are put under one name. */
export function identifyRun(plan: Plan): Pick<Spender, "repo" | "taskId" | "runId" | "title" | "prUrl"> {
  const { repo, taskId, runId, job, story } = plan;
  if (plan.trial) return { repo: "evals", taskId: "evals", runId, title: "Evals", prUrl: null };
  const title = clip(oneLine(job ? `${job.kind} of ${job.headRef}` : story.title), 100);
  return { repo, taskId, runId, title, prUrl: job?.pr?.url ?? null };
}
