import { findFilesWithMarkers } from "../git/merge.js";
import { clip } from "../lib/text.js";
import type { RunContext } from "../run/context.js";
import type { RunRecord } from "../run/rules/record.js";
import type { TurnJudgement } from "../turns/take-turn.js";
import { requirePrJob } from "./rules/outcome.js";

/** Rejects the coder's turn if it had a merge to resolve and its tree still has conflict markers. */
export async function findConflictMarkers(
  { repo }: RunContext,
  run: RunRecord,
  tree: string,
): Promise<TurnJudgement | undefined> {
  const { merges, head, baseTip, conflicts } = requirePrJob(run.plan);
  const marked = merges ? await findFilesWithMarkers(repo.git, tree, [head, baseTip], conflicts) : [];
  if (marked.length === 0) return undefined;
  const problem = `There are still conflict markers in ${clip(marked.join(", "), 2000)}. Resolve them.`;
  return { kind: "invalid", problems: [problem] };
}
