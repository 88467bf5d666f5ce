import type { RunContext } from "../run/context.js";
import { getBehaviour } from "../run/rules/kinds/index.js";
import { getStartCommit } from "../run/rules/plan.js";
import { pickScratchFiles } from "../run/rules/scratch-files.js";

/** The scratch files that this run's work has added to a tree. */
export async function findScratchFiles({ plan, repo }: RunContext, tree: string): Promise<string[]> {
  const listAdded = (from: string) =>
    repo.git.fields(["diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", from, tree]);
  const scratch = pickScratchFiles(await listAdded(getStartCommit(plan)), plan.story.text);
  const merged = getBehaviour(plan).mergesCommit;
  if (!merged || scratch.length === 0) return scratch;
  const notFromMerge = await listAdded(merged);
  return scratch.filter((path) => notFromMerge.includes(path));
}
