import { join } from "node:path";
import { resolveSettings } from "../../config/rules/resolve.js";
import { CommitFiles } from "../../git/commit-files.js";
import { digest } from "../../lib/digest.js";
import { InputError } from "../../lib/errors.js";
import { clip } from "../../lib/text.js";
import { readProjectLayer } from "../../run/base-commit.js";
import { makeBranchName } from "../../run/rules/identity.js";
import type { Plan, StoryRequest } from "../../run/rules/plan.js";
import { getHead, getPhase, type RunRecord } from "../../run/rules/record.js";
import { TaskDir } from "../../run/store/task-dir.js";
import type { JobRequest } from "../rules/job.js";
import { readCoderDescription } from "../rules/opening.js";
import { advanceMergeBranch, type MergeConflict } from "./merge-branch.js";
import { buildConflictRequest } from "./rules/conflict-job.js";
import { findHoldUp, type Position } from "./rules/entry.js";
import type { StackPlan } from "./rules/plan.js";
import type { Stack } from "./stack.js";

const MAX_ANCESTORS = 30;
const MAX_SUMMARY = 1000;
const MAX_FILES = 30;

/** A story's parents conflict. It can start once `job` has been approved. */
export class ParentsConflictError extends InputError {
  constructor(
    readonly job: JobRequest,
    branch: string,
    { name, paths }: MergeConflict,
  ) {
    super(
      `The stories that it builds on conflict in ${clip(paths.join(", "), 1000)}. ` +
        `To resolve that yourself, merge ${name} into ${branch} in ${job.repo}, and resume the story.`,
    );
  }
}

/** Chooses the commit that a story with dependencies starts from, and the branch that its PR is planned against. */
export async function planStack(
  stack: Stack,
  request: StoryRequest,
  trunk: Plan["base"],
  ordinal: number,
): Promise<{ base: Plan["base"]; stack: StackPlan }> {
  const runs = await Promise.all(request.dependsOn.map((taskId) => readParent(stack, request, taskId)));
  for (const run of runs) await stack.entries.add(run);
  const parents = runs.map(({ plan }) => plan.branch);
  const read = await stack.readPosition({ parents, absorbed: [] });
  if (!read) throw new InputError(`This host has lost its record of the stack under ${parents.join(", ")}.`);
  const holdUp = findHoldUp(read);
  if (holdUp) throw new InputError(`${holdUp} Reopen the closed PR, or redevelop its story, and resume this one.`);
  const position = await withoutLocallyMerged(stack, read, trunk.sha);
  const needs = request.needsTrunk || position.open.length < read.open.length ? trunk.sha : null;
  const mergeBranch = await nameMergeBranch(stack, request, trunk, digest([request.taskId, ordinal, parents], 8));

  const choice = await stack.chooseBase(position, needs);
  let base = trunk;
  if (choice.kind === "parent") {
    await stack.fetch(choice.parent);
    base = { branch: choice.parent.branch, sha: choice.parent.head };
  } else if (choice.kind === "merge") {
    const { sha, conflict } = await advanceMergeBranch(stack, mergeBranch, { parents, needs }, position);
    if (conflict) {
      const about = { ...request, stack: { trunk: trunk.branch, epicId: request.epicId } };
      throw new ParentsConflictError(
        buildConflictRequest(about, request.story.title, conflict.range),
        mergeBranch,
        conflict,
      );
    }
    base = { branch: mergeBranch, sha };
  }
  if (stack.remote.forge && !stack.canTargetBranches(position)) base = { ...base, branch: trunk.branch };
  return {
    base,
    stack: {
      parents: runs.map(({ plan: { taskId, branch } }) => ({ taskId, branch })),
      ancestors: await listAncestors(stack, runs),
      needs,
      mergeBranch,
      base: base.branch,
    },
  };
}

async function readParent({ host }: Stack, { repo }: StoryRequest, taskId: string): Promise<RunRecord> {
  const run = await (await new TaskDir(join(host.home.runs, taskId)).currentRun())?.read();
  if (run && getPhase(run) === "delivered" && run.plan.repo === repo) return run;
  throw new InputError(`It builds on ${taskId}, which has not been delivered from ${repo}. Deliver that first.`);
}

/** A branch that has no PR counts as merged once the trunk contains it. */
async function withoutLocallyMerged({ checkout }: Stack, position: Position, trunk: string): Promise<Position> {
  const open: Position["open"] = [];
  for (const entry of position.open)
    if (entry.pr || !(await checkout.git.contains(trunk, entry.head))) open.push(entry);
  return { ...position, open };
}

async function nameMergeBranch(
  { checkout }: Stack,
  request: StoryRequest,
  trunk: Plan["base"],
  id: string,
): Promise<string> {
  const project = await readProjectLayer(await CommitFiles.of(checkout.git, trunk.sha), checkout);
  const { branchPrefix } = resolveSettings([...request.layers, project]).settings;
  return makeBranchName(branchPrefix ?? "", `base of ${request.story.title}`, id);
}

async function listAncestors({ checkout }: Stack, parents: readonly RunRecord[]): Promise<StackPlan["ancestors"]> {
  const ancestors: StackPlan["ancestors"] = [];
  for (const run of parents.slice(0, MAX_ANCESTORS)) {
    const { branch, story, base } = run.plan;
    const changed = await checkout.git.ask(["diff-tree", "-r", "--name-only", base.sha, getHead(run)]);
    const files = changed ? changed.split("\n").slice(0, MAX_FILES) : [];
    ancestors.push({ branch, title: story.title, summary: clip(readCoderDescription(run), MAX_SUMMARY), files });
  }
  const all = [...ancestors, ...parents.flatMap(({ plan }) => plan.stack?.ancestors ?? [])];
  return [...new Map(all.map((ancestor) => [ancestor.branch, ancestor])).values()].slice(0, MAX_ANCESTORS);
}
