import { clip, toOneLine } from "../lib/text.js";
import { getBehaviour } from "../run/rules/kinds/index.js";
import { getTitle, type Plan } from "../run/rules/plan.js";
import type { Spender } from "../spend/usage.js";

/** How a run is named in the spend ledger. */
export function identifyRun(plan: Plan): Pick<Spender, "repo" | "taskId" | "runId" | "title" | "prUrl"> {
  const { repo, taskId, runId } = plan;
  const { spendGroup, prJob } = getBehaviour(plan);
  if (spendGroup) return { repo: spendGroup.id, taskId: spendGroup.id, runId, title: spendGroup.title, prUrl: null };
  return { repo, taskId, runId, title: clip(toOneLine(getTitle(plan)), 100), prUrl: prJob?.pr?.url ?? null };
}
