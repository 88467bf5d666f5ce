import { CODER } from "../engines/rules/agents.js";
import { reachForge } from "../forges/remote.js";
import { Checkout } from "../git/checkout.js";
import { getErrorMessage } from "../lib/errors.js";
import { clip, toOneLine } from "../lib/text.js";
import { escapeLine } from "../pull-requests/rules/inert.js";
import { buildCommitMessage, chooseCoderSubject } from "../pull-requests/rules/subjects.js";
import type { RunContext } from "../run/context.js";
import { findPrJob, getStartCommit } from "../run/rules/plan.js";
import { getHead, listCommits, listSteps } from "../run/rules/record.js";
import type { StepOf } from "../run/rules/steps.js";
import { findReasonToWithhold } from "./built-in/secrets.js";
import { findScratchFiles } from "./scratch-files.js";

type Author = StepOf<"commit">["by"];

/**
 * Commits a tree on the run's branch, if it differs from the head, and copies the branch to the operator's repo.
 * A commit that adds a credential is not copied, and is left out of the history of the next.
 */
export async function commitTree(
  context: RunContext,
  round: number,
  by: Author,
  snapshot: () => Promise<string>,
): Promise<void> {
  const { host, dir, plan, repo } = context;
  const run = await dir.read();
  if (listSteps(run, "commit").some((commit) => commit.round === round && commit.by === by)) return;
  const [head, parent] = [getHead(run), listCommits(run).at(-1) ?? getStartCommit(plan)];
  const [tree, headTree] = await Promise.all([snapshot(), repo.resolveTree(head)]);
  const { base } = run.plan;
  const job = findPrJob(run.plan);
  // When a PR's base is merged in, that merge is the run's first commit, whether or not the coder resolved conflicts.
  const merging = job?.merges && parent === job.head ? job.baseTip : undefined;
  const listPaths = () => repo.git.fields(["diff-tree", "-r", "-z", "--name-only", parent, tree]);
  const message = merging
    ? escapeLine(`Merge ${base.branch} into ${job?.pr?.branch ?? job?.headRef}`, 200)
    : buildCommitMessage(
        plan,
        round,
        by === "format" || by === "regenerate" ? by : { subject: chooseCoderSubject(run, round, await listPaths()) },
      );
  const changed = tree !== headTree || (merging !== undefined && head === parent);
  const [sha, withheld] = changed
    ? await Promise.all([repo.commit({ tree, parent, merging, message }), findReasonToWithhold(context, parent, tree)])
    : [head];
  if (changed && by !== CODER) await repo.syncWorktree(sha);

  const notices: string[] = [];
  if (withheld) notices.push(`The commit adds ${withheld}. It will not be pushed, and the next one takes its place.`);
  else if (changed && job?.kind !== "merge-gate") notices.push(...(await publish(context, sha)));
  if (changed && !merging) notices.push(...(await warnOfUnpushablePaths(context, parent, sha)));
  const ignoredFiles = by === CODER ? await repo.findIgnoredSource(tree) : [];
  if (ignoredFiles.length > 0)
    notices.push(`.gitignore keeps these out of the commit: ${clip(ignoredFiles.join(", "), 1000)}`);
  const scratchFiles = by === CODER ? await findScratchFiles(context, tree) : [];
  if (scratchFiles.length > 0) notices.push(`These look like scratch files: ${clip(scratchFiles.join(", "), 1000)}`);
  const step = { at: new Date().toISOString(), round, by, sha, changed, withheld, notices };
  await host.record(dir, {
    kind: "commit",
    ...step,
    ...(ignoredFiles.length > 0 && { ignoredFiles }),
    ...(scratchFiles.length > 0 && { scratchFiles }),
  });
}

/** Warns, at the first commit that changes a GitHub workflow file, if the token may not push such files. */
async function warnOfUnpushablePaths({ plan, repo, env }: RunContext, parent: string, sha: string): Promise<string[]> {
  if (plan.forge?.kind !== "github" || !plan.settings.openPr) return [];
  const pathsAt = (commit: string) =>
    repo.git.fields(["diff-tree", "-r", "-z", "--name-only", getStartCommit(plan), commit, "--", ".github/workflows"]);
  const paths = await pathsAt(sha);
  if (paths.length === 0 || (await pathsAt(parent)).length > 0) return [];
  try {
    const { origin, forge } = await reachForge(new Checkout(plan.repo, env), env, { known: plan.forge });
    const obstacle = (await origin.pushesOverHttp()) && (await forge.pathObstacle(paths));
    return obstacle ? [`${clip(toOneLine(obstacle), 600)}.`] : [];
  } catch {
    // If the forge is still unreachable at delivery, it is reported then.
    return [];
  }
}

/** Copies the branch to the operator's repo. The run has its own copy, so a failure gives only a notice. */
async function publish({ plan, repo }: RunContext, sha: string): Promise<string[]> {
  try {
    if (await repo.publish()) return [];
    return [
      `${plan.branch} was not moved in ${plan.repo}: it is checked out there, or has commits of its own. The run is at ${sha}.`,
    ];
  } catch (error) {
    return [`The branch could not be copied to ${plan.repo}: ${getErrorMessage(error)}`];
  }
}
