import type { Git } from "../git/git.js";
import { getBehaviour } from "./rules/kinds/index.js";
import type { Plan } from "./rules/plan.js";

/** Gives a new git directory what a checkout has of `start`: its history, the tags in that, and the base's branch. */
export async function copyHistory(
  git: Git,
  plan: Pick<Plan, "repo" | "base" | "branch" | "kind">,
  start: string,
): Promise<void> {
  const { repo, base, branch } = plan;
  const [local, remote] = [`refs/heads/${base.branch}`, `refs/remotes/origin/${base.branch}`];
  // A review's base may be a bare revision, such as HEAD~3.
  const isBranch = base.branch !== "HEAD" && (await git.ask(["check-ref-format", local])) !== undefined;
  // git cannot have both `main` and `main/review`.
  const hasRoom = !`${branch}/`.startsWith(`${base.branch}/`);
  const baseRefs = isBranch ? [remote, ...(hasRoom ? [local] : [])] : [];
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
