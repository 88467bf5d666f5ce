// What delivering a story takes when it is part of a stack.

import type { PullRequest } from "../../forges/forge.js";
import { getErrorMessage } from "../../lib/errors.js";
import type { RunRecord } from "../../run/rules/record.js";
import { chooseTarget } from "./keep-in-order.js";
import type { StackEntry } from "./rules/entry.js";
import { listNearest, showStack } from "./show-stack.js";
import type { Stack } from "./stack.js";

/** Gives the branch to open a story's PR against, and sees that origin has it. Its parents may have merged by now. */
export async function prepareBase(stack: Stack, run: RunRecord): Promise<string> {
  const { base, branch, lfs, stack: planned } = run.plan;
  const { origin, forge } = stack.remote;
  if (!planned || !origin || !forge) return base.branch;
  const entry = await stack.entries.add(run);
  // An earlier try may have opened the PR, and Gitea finds a PR only by its base.
  const earlier = entry.target && (await forge.findPullRequest(branch, entry.target));
  if (entry.target && earlier && earlier.state !== "closed") return entry.target;

  const target = await chooseFirstTarget(stack, entry, planned.base);
  await stack.entries.change(entry, { target });
  if (base.branch !== planned.base) return base.branch;
  if (target !== planned.mergeBranch) await stack.checkout.dropBranch(planned.mergeBranch, base.sha);
  else {
    await stack.entries.change(entry, { isMergeBranchPushed: true });
    if (!(await forge.branchHead(target, "head"))) await origin.push(base.sha, target, { lfs });
  }
  return target;
}

async function chooseFirstTarget(stack: Stack, entry: StackEntry, planned: string): Promise<string> {
  const position = await stack.readPosition(entry);
  if (position?.closed.length === 0) return chooseTarget(stack, entry, position);
  if (await stack.remote.forge?.branchHead(planned, "base")) return planned;
  return ((position || planned === entry.mergeBranch) && entry.mergeBranch) || entry.trunk;
}

/** Records a story's PR in its stack, and shows the stack in it and in the nearest PRs. Gives a notice if that fails. */
export async function joinStack(stack: Stack, run: RunRecord, pr: PullRequest, base: string): Promise<string[]> {
  const { entries, remote } = stack;
  const { branch, epic, stack: planned } = run.plan;
  if (!planned && !epic && !(await entries.read(branch))) return [];
  const { number, url } = pr;
  const entry = await entries.change(await entries.add(run), {
    pr: { number, url, state: "open", base, mergeCommit: null, closedAt: null },
  });
  for (const parent of await entries.walk(entry.parents, () => []))
    await entries.change(parent, ({ dependents }) => ({ dependents: [...new Set([...dependents, branch])] }));
  try {
    const nearest = await listNearest(stack, entry);
    for (const member of nearest.length > 1 ? nearest : []) {
      const shown = member.pr?.state === "open" ? await remote.forge?.pullRequest(member.pr.number) : undefined;
      if (shown?.state === "open") await showStack(stack, member, shown);
    }
    return [];
  } catch (error) {
    return [`The PR is open, but showing its stack failed: ${getErrorMessage(error)}`];
  }
}
