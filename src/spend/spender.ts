import type { Plan } from "../domain/run/plan.js";
import { clip, oneLine } from "../domain/text.js";
import type { Spender } from "./usage.js";

/** How a run is named in the ledger. Each sample of an eval has a repository of its own, so they are put under one name. */
export function identifyRun(plan: Plan): Pick<Spender, "repo" | "taskId" | "runId" | "title" | "prUrl"> {
  const { repo, taskId, runId, job, story } = plan;
  if (plan.trial) return { repo: "evals", taskId: "evals", runId, title: "Evals", prUrl: null };
  const title = clip(oneLine(job ? `${job.kind} of ${job.headRef}` : story.title), 100);
  return { repo, taskId, runId, title, prUrl: job?.pr?.url ?? null };
}
