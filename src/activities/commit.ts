import { CODER } from "../domain/agents.js";
import { messageOf } from "../domain/errors.js";
import { inertLine } from "../domain/pr/inert.js";
import { commitMessage } from "../domain/pr/text.js";
import { headAt, stepsOf } from "../domain/run/record.js";
import type { StepOf } from "../domain/run/steps.js";
import type { Workplace } from "./host.js";

type Author = StepOf<"commit">["by"];

const SUFFIX: Record<Author, string | undefined> = {
  [CODER]: undefined,
  format: "auto-format",
  regenerate: "regenerate",
  merge: undefined,
};

/** Commits a tree on the run's branch, if it differs from the head, and copies the branch to the operator's repo. */
export async function commitTree(
  { host, dir, plan, repo }: Workplace,
  round: number,
  by: Author,
  snapshot: () => Promise<string>,
): Promise<void> {
  const run = await dir.read();
  if (stepsOf(run, "commit").some((commit) => commit.round === round && commit.by === by)) return;
  const parent = headAt(run);
  const [tree, parentTree] = await Promise.all([snapshot(), repo.treeOf(parent)]);
  const { job, base } = run.plan;
  // A job's merge is its first commit, whether the coder had to resolve it or not.
  const merging = job?.merges && parent === job.head ? job.baseTip : undefined;
  const message = merging
    ? inertLine(`Merge ${base.branch} into ${job?.pr?.branch ?? job?.headRef}`, 200)
    : commitMessage(plan, round, SUFFIX[by]);
  const changed = tree !== parentTree || merging !== undefined;
  const sha = changed ? await repo.commit({ tree, parent, merging, message }) : parent;
  if (changed && by !== CODER) await repo.syncWorktree(sha);

  // The run has its own copy, so trouble in the operator's repo does not stop it.
  const notices =
    !changed || job?.kind === "merge-gate"
      ? []
      : await repo.publish().then(
          (moved) =>
            moved
              ? []
              : [
                  `${plan.branch} was not moved in ${plan.repo}: it is checked out there, or has commits of its own. The run is at ${sha}.`,
                ],
          (error: unknown) => [`The branch could not be copied to ${plan.repo}: ${messageOf(error)}`],
        );
  await host.record(dir, { kind: "commit", at: new Date().toISOString(), round, by, sha, changed, notices });
}
