import type { Git } from "../git/git.js";
import { getBehaviour } from "./rules/kinds/index.js";
import type { Plan } from "./rules/plan.js";

/** Copies the history of `start`, its tags and the base branch from the operator's checkout to a new git directory. */
export async function copyHistory(
  git: Git,
  plan: Pick<Plan, "repo" | "base" | "branch" | "kind">,
  start: string,
): Promise<void> {
  const { repo, base, branch } = plan;
  const local = `refs/heads/${base.branch}`;
  const remote = `refs/remotes/origin/${base.branch}`;
  // A review's base may be a bare revision, such as HEAD~3 or a commit's id.
  const isBranch =
    !["HEAD", base.sha].includes(base.branch) && (await git.ask(["check-ref-format", local])) !== undefined;
  // git cannot have both `main` and `main/review`.
  const namesCollide = `${branch}/`.startsWith(`${base.branch}/`);
  // Without a ref, a commit that is to be merged would not be copied.
  const baseRefs = [isBranch ? remote : "refs/story-develop/base"];
  if (isBranch && !namesCollide) baseRefs.push(local);
  await git.run([
    "fetch",
    "--progress",
    "--update-shallow",
    "--no-write-fetch-head",
    repo,
    `${start}:refs/heads/${branch}`,
    ...baseRefs.map((ref) => `${getBehaviour(plan).mergesCommit ?? base.sha}:${ref}`),
  ]);
  if (isBranch) await git.run(["symbolic-ref", "refs/remotes/origin/HEAD", remote]);
}
