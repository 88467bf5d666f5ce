import { mkdir } from "node:fs/promises";
import { CleanCopy } from "../checks/clean-copy.js";
import { commitTree } from "../checks/commit-tree.js";
import { providePreviewTools } from "../checks/preview/browser.js";
import { findScratchFiles } from "../checks/scratch-files.js";
import { installForCoder } from "../checks/setup/preflight.js";
import { CODER } from "../engines/rules/agents.js";
import { throwIfMoved, tryCheckpoint } from "../fleet/checkpoint.js";
import { isDiskFull } from "../host/disk.js";
import { exists } from "../host/files.js";
import { removeTree } from "../host/trees.js";
import { getErrorMessage } from "../lib/errors.js";
import { INSIDE } from "../lib/sandbox-paths.js";
import { clip } from "../lib/text.js";
import { recallForChange } from "../memory/recall.js";
import { findThreadsToFix } from "../pull-requests/rules/replies.js";
import type { Host, RunContext } from "../run/context.js";
import { runEnded } from "../run/endings.js";
import type { Ending } from "../run/rules/endings.js";
import { parseHandoff } from "../run/rules/handoff/parse.js";
import { getBehaviour } from "../run/rules/kinds/index.js";
import { hasPreview } from "../run/rules/preview.js";
import {
  findHandoff,
  getHead,
  listIgnoredFiles,
  listScratchFiles,
  listSteps,
  listTurns,
  type RunRecord,
} from "../run/rules/record.js";
import { listWorkspaceMounts } from "../run/sandbox-jobs.js";
import { type ExtraTools, takeTurn } from "../turns/take-turn.js";
import type { RunRef, TurnProgress } from "../workflows/contract.js";
import { KIND_STEPS } from "./kind-steps.js";

/** Runs the coder's turn, then commits what it left in the worktree. */
export async function coderTurn(host: Host, ref: RunRef, round: number): Promise<TurnProgress> {
  const context = await host.openRunContext(ref);
  const { dir, plan, repo } = context;
  const steps = KIND_STEPS[plan.kind.name];
  await restoreIfCleanedUp(context);
  // The tree that the last try left. It is unknown if an earlier attempt of this activity judged that try.
  let judgedTree: string | undefined;
  const progress = await takeTurn(context, round, {
    name: CODER,
    timeoutSeconds: plan.settings.coderTimeout,
    services: plan.settings.services,
    async workspace() {
      judgedTree = undefined;
      await CleanCopy.removeAll(context);
      return listWorkspaceMounts(context, repo.worktree, { writable: true });
    },
    tools: () => provideBrowser(context),
    brief: (run, attempt) => steps.briefCoder(context, run, round, attempt),
    async accept(run, written, attempt) {
      let tree: string;
      try {
        tree = await repo.snapshotWorktree();
      } catch (error) {
        if (isDiskFull(error)) throw error;
        return {
          kind: "invalid",
          problems: [`git cannot commit your files: ${clip(getErrorMessage(error), 1000)}. Put that right.`],
        };
      }
      judgedTree = tree;
      const judgement = await steps.judgeCoderTurn?.(context, run, tree, written);
      if (judgement) return judgement;
      const hasNewLessons = await recallForChange(context, run, { round, try: attempt.number }, tree);
      // The coder is sent back once in a round, and its handoff is kept in case it writes no other.
      const isFirst = listTurns(run, CODER, round).every(({ outcome }) => outcome.kind !== "invalid");
      const reminders = isFirst ? await describeStrayFiles(context, run, tree) : [];
      if (isFirst && hasNewLessons) reminders.push(NEW_LESSONS);
      if (reminders.length > 0) {
        if ("text" in written) await dir.writeHandoff(round, CODER, written.text);
        return { kind: "invalid", problems: reminders };
      }
      // The coder's handoff is optional: whatever can be parsed is used, and a missing one is asked for once.
      if ("text" in written) return { kind: "done", handoff: parseHandoff(written.text).handoff };
      const earlier = await dir.readHandoff(round, CODER);
      if (earlier !== undefined) return { kind: "done", handoff: parseHandoff(earlier).handoff };
      const worthAsking =
        isFirst && (tree !== (await repo.resolveTree(getHead(run))) || findThreadsToFix(run).length > 0);
      return worthAsking ? { kind: "invalid", problems: [written.problem] } : { kind: "done", handoff: null };
    },
  });
  if (progress.wait) return progress;
  await commitTree(context, round, CODER, async () => judgedTree ?? repo.snapshotWorktree());
  throwIfMoved(await tryCheckpoint(host, ref));

  const run = await dir.read();
  const { prJob, isSingleTurn, mayChangeNothing } = getBehaviour(plan);
  if (mayChangeNothing && (await hasFoundNothingToDo(context, run, round))) throw runEnded(NOTHING_TO_DO);
  if (round === 1 && getHead(run) === prJob?.head) throw runEnded(NOTHING_FIXED);
  const stoppedForNoChangeBefore = listSteps(run, "stop").some((stop) => stop.summary === NO_CHANGE.summary);
  if (round === 1 && getHead(run) === plan.base.sha && !isSingleTurn && !stoppedForNoChangeBefore)
    throw runEnded(NO_CHANGE);
  return progress;
}

/** A coder that could not find out, or that wrote no handoff, has failed as it would have in any story. */
async function hasFoundNothingToDo({ plan, repo }: RunContext, run: RunRecord, round: number): Promise<boolean> {
  if (findHandoff(run, CODER, round)?.status !== "LGTM") return false;
  return (await repo.resolveTree(getHead(run))) === (await repo.resolveTree(plan.base.sha));
}

/** The coder of a project with a preview gets `story-preview`, and a folder for its walks. */
async function provideBrowser(context: RunContext): Promise<ExtraTools | undefined> {
  if (!hasPreview(context.plan)) return undefined;
  const { mounts, env, path } = await providePreviewTools(context);
  await mkdir(context.dir.walks, { recursive: true });
  return { env, path, mounts: [...mounts, { source: context.dir.walks, target: INSIDE.walks, writable: true }] };
}

/**
 * A run that ended with a local branch may have had its worktree deleted. It can still resume, if a later delivery
 * fails.
 */
async function restoreIfCleanedUp(context: RunContext): Promise<void> {
  const { dir, repo } = context;
  if (!(await exists(dir.worktreeDeleted))) return;
  const head = getHead(await dir.read());
  await repo.restoreWorktree(head);
  await installForCoder(context, head);
  await removeTree(dir.worktreeDeleted);
}

/** The coder is told once about ignored files and scratch files. Any that it leaves after that are listed in the PR. */
async function describeStrayFiles(context: RunContext, run: RunRecord, tree: string): Promise<string[]> {
  const ignored = (await context.repo.findIgnoredSource(tree)).filter((path) => !listIgnoredFiles(run).includes(path));
  const scratch = (await findScratchFiles(context, tree)).filter((path) => !listScratchFiles(run).includes(path));
  return [
    ...(ignored.length > 0 ? [describeIgnored(ignored)] : []),
    ...(scratch.length > 0 ? [describeScratch(scratch)] : []),
  ];
}

function describeScratch(paths: readonly string[]): string {
  return (
    `These look like scratch files, and would go into the pull request: ${clip(paths.join(", "), 2000)}. ` +
    "Delete them, unless they are part of the change. Then write your handoff again."
  );
}

function describeIgnored(paths: readonly string[]): string {
  return (
    `.gitignore keeps these files out of the commit: ${clip(paths.join(", "), 2000)}. ` +
    "If they are part of the change, move them or add an exception to .gitignore. If a tool made them, leave them. Then write your handoff again."
  );
}

/** A short try in the same session costs much less than the round that a reviewer's finding would. */
const NEW_LESSONS =
  "There are lessons about files that you have changed. Check your change against them, correct it if need be, and write your handoff again.";

const NOTHING_TO_DO: Ending = { status: "unchanged", summary: "The coder found nothing to change, so there is no PR." };

const NOTHING_FIXED: Ending = { status: "unchanged", summary: "The coder changed nothing. Its handoff may say why." };

/** Resuming such a run goes on to a second round. */
const NO_CHANGE: Ending = {
  status: "failed",
  role: CODER,
  summary: "The coder changed nothing in round 1. Its handoff may say why.",
};
