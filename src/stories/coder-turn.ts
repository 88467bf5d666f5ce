import { commitTree } from "../checks/commit-tree.js";
import { installForCoder } from "../checks/setup/preflight.js";
import { CODER } from "../engines/rules/agents.js";
import { tryCheckpoint, unlessMoved } from "../fleet/checkpoint.js";
import { isDiskFull } from "../host/disk.js";
import { exists } from "../host/files.js";
import { removeTree } from "../host/trees.js";
import { getErrorMessage } from "../lib/errors.js";
import { clip } from "../lib/text.js";
import { findThreadsToFix } from "../pull-requests/rules/replies.js";
import type { Host, RunContext } from "../run/context.js";
import { runEnded } from "../run/endings.js";
import type { Ending } from "../run/rules/endings.js";
import { parseHandoff } from "../run/rules/handoff/parse.js";
import { getBehaviour } from "../run/rules/kinds/index.js";
import { headAt, listIgnoredFiles, listSteps } from "../run/rules/record.js";
import { workspaceMounts } from "../run/sandbox-jobs.js";
import { takeTurn } from "../turns/take-turn.js";
import type { RunRef, TurnProgress } from "../workflows/contract.js";
import { KIND_STEPS } from "./kind-steps.js";

/** The coder's turn, and the host's commit of what it left in the worktree. */
export async function coderTurn(host: Host, ref: RunRef, round: number): Promise<TurnProgress> {
  const context = await host.openRunContext(ref);
  const { dir, plan, repo } = context;
  const steps = KIND_STEPS[plan.kind.name];
  await restoreIfCleanedUp(context);
  const progress = await takeTurn(context, round, {
    name: CODER,
    timeoutSeconds: plan.settings.coderTimeout,
    services: plan.settings.services,
    async workspace() {
      await removeTree(dir.file("trees")); // the last round's copies
      return workspaceMounts(context, repo.worktree, { writable: true });
    },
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
      const judgement = await steps.judgeCoderTurn?.(context, run, tree, written);
      if (judgement) return judgement;
      // It is told once. What it then leaves is listed in the PR.
      const ignored = attempt.problems.length > 0 ? [] : await repo.findIgnoredSource(tree);
      const untold = ignored.filter((path) => !listIgnoredFiles(run).includes(path));
      if (untold.length > 0) return { kind: "invalid", problems: [describeIgnored(untold)] };
      // The coder's handoff is requested, not enforced: whatever can be read of it is used, and it is asked for once.
      if ("text" in written) return { kind: "done", handoff: parseHandoff(written.text).handoff };
      const worthAsking =
        attempt.problems.length === 0 &&
        (tree !== (await repo.resolveTree(headAt(run))) || findThreadsToFix(run).length > 0);
      return worthAsking ? { kind: "invalid", problems: [written.problem] } : { kind: "done", handoff: null };
    },
  });
  if (progress.wait) return progress;
  await commitTree(context, round, CODER, () => repo.snapshotWorktree());
  unlessMoved(await tryCheckpoint(host, ref));

  const run = await dir.read();
  const { prJob, isSingleTurn } = getBehaviour(plan);
  if (round === 1 && headAt(run) === prJob?.head) throw runEnded(NOTHING_FIXED);
  const hasStoppedForIt = listSteps(run, "stop").some((stop) => stop.summary === NO_CHANGE.summary);
  if (round === 1 && headAt(run) === plan.base.sha && !isSingleTurn && !hasStoppedForIt) throw runEnded(NO_CHANGE);
  return progress;
}

/** A run that had ended with a local branch can be set going again, by a delivery that fails. */
async function restoreIfCleanedUp(context: RunContext): Promise<void> {
  const { dir, repo } = context;
  if (!(await exists(dir.worktreeDeleted))) return;
  const head = headAt(await dir.read());
  await repo.restoreWorktree(head);
  await installForCoder(context, head);
  await removeTree(dir.worktreeDeleted);
}

function describeIgnored(paths: readonly string[]): string {
  return (
    `.gitignore keeps these files out of the commit: ${clip(paths.join(", "), 2000)}. ` +
    "If they are part of the change, move them or add an exception to .gitignore. If a tool made them, leave them. Then write your handoff again."
  );
}

const NOTHING_FIXED: Ending = { status: "unchanged", summary: "The coder changed nothing. Its handoff may say why." };

/** Resuming such a run goes on to a second round. */
const NO_CHANGE: Ending = {
  status: "failed",
  role: CODER,
  summary: "The coder changed nothing in round 1. Its handoff may say why.",
};
