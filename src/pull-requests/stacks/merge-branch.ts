// A story with several parents starts from their merge, which is kept on a branch of its own. That only gains commits.

import { join } from "node:path";
import { mergeCommits } from "../../git/merge-commits.js";
import { getErrorMessage, InputError } from "../../lib/errors.js";
import { findCurrentStop, getHead } from "../../run/rules/record.js";
import { TaskDir } from "../../run/store/task-dir.js";
import { makeConflictTaskId, type Range } from "./rules/conflict-job.js";
import type { Position, StackEntry } from "./rules/entry.js";
import type { Stack } from "./stack.js";

export interface MergeConflict {
  range: Range;
  /** The branch that cannot be merged. */
  name: string;
  paths: string[];
}

/**
 * Brings the merge branch in the operator's checkout up to date with the story's parents, as far as the first conflict
 * that no job has resolved. It builds on origin's copy, so commits that a person has added there are kept.
 */
export async function advanceMergeBranch(
  stack: Stack,
  branch: string,
  story: Pick<StackEntry, "parents" | "needs">,
  position: Position,
): Promise<{ sha: string; conflict?: MergeConflict }> {
  const { checkout, remote, env } = stack;
  const local = await checkout.resolveCommit(`refs/heads/${branch}`);
  const pushed = await remote.origin?.fetchCommit(`refs/heads/${branch}`);
  const commits = await stack.listCommits(position, story.needs);
  const grafts = await stack.listGrafts(story.parents);
  const isLocalAhead = local && (!pushed || (await checkout.git.contains(local, pushed)));
  let start = (isLocalAhead ? local : pushed) ?? commits[0]?.sha ?? "";
  for (;;) {
    const { sha, conflict } = await mergeCommits(checkout, { start, commits, grafts }, env);
    await moveBranch(stack, branch, sha);
    if (!conflict) return { sha };
    const range = { base: conflict.sha, head: sha };
    const resolved = await takeResolution(stack, branch, range);
    if (!resolved) return { sha, conflict: { range, name: conflict.name, paths: conflict.paths } };
    start = resolved;
  }
}

/** If the conflict job on this range has been approved, moves its commits to the merge branch. */
async function takeResolution(stack: Stack, branch: string, range: Range): Promise<string | undefined> {
  const { host, checkout } = stack;
  const dir = await new TaskDir(join(host.home.runs, makeConflictTaskId(checkout.path, range))).currentRun();
  const run = await dir?.read();
  if (!run || findCurrentStop(run)?.status !== "approved") return undefined;
  const sha = getHead(run);
  if (!(await checkout.git.contains(sha, range.base))) return undefined;
  await moveBranch(stack, branch, sha);
  await checkout.dropBranch(run.plan.branch, sha);
  return sha;
}

async function moveBranch({ checkout }: Stack, branch: string, sha: string): Promise<void> {
  if ((await checkout.resolveCommit(`refs/heads/${branch}`)) === sha) return;
  await checkout.git.run(["branch", "--force", "--no-track", branch, sha]).catch((error: unknown) => {
    throw new InputError(
      `${branch} cannot be moved in ${checkout.path}: ${getErrorMessage(error)}. If it is checked out, check out another branch.`,
    );
  });
}

/** Deletes a merge branch that its PR no longer targets, unless it has a commit that is on no other branch of the stack. */
export async function deleteMergeBranch(stack: Stack, entry: StackEntry, position: Position): Promise<void> {
  const { checkout, remote, entries } = stack;
  const { mergeBranch, needs } = entry;
  if (!mergeBranch || !entry.isMergeBranchPushed) return;
  const sha = await remote.origin?.fetchCommit(`refs/heads/${mergeBranch}`);
  const members = [entry, ...position.open, ...position.merged];
  for (const member of members) await stack.fetch(member);
  const kept = [...members.map(({ head }) => head), ...(needs ? [needs] : [])];
  if (sha && !(await checkout.git.line(["rev-list", "--no-merges", "--max-count=1", sha, "--not", ...kept]))) {
    await remote.origin?.deleteBranch(mergeBranch, sha);
    await checkout.dropBranch(mergeBranch, sha);
  }
  await entries.change(entry, { isMergeBranchPushed: false });
}
