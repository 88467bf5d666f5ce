import { basename } from "node:path";
import { Checkout } from "../git/checkout.js";
import type { Home } from "../host/home.js";
import { measureTree } from "../host/trees.js";
import type { Environment } from "../lib/environment.js";
import { getErrorMessage } from "../lib/errors.js";
import { findCurrentStop, findDelivery, getHead, getPhase, listSteps, type RunRecord } from "../run/rules/record.js";
import type { RunDir } from "../run/store/run-dir.js";
import { TaskDir } from "../run/store/task-dir.js";
import { findRun } from "./run-index.js";

export interface PrunedRun {
  run_id: string;
  task_id: string;
  run_dir: string;
  /** Only a finished run is deleted. */
  state: "finished" | "in flight" | "resumable" | "unknown";
  reason: string;
  size_bytes: number;
  /** Some of it could not be measured. */
  size_partial: boolean;
  pruned: boolean;
  error?: string;
}

export interface PruneOptions {
  /** One run, in place of all. */
  run?: string | undefined;
  dryRun?: boolean | undefined;
}

/** Deletes the directories of runs that have nothing more to give. Branches and PRs are not touched. */
export async function pruneRuns(home: Home, env: Environment, { run, dryRun }: PruneOptions): Promise<PrunedRun[]> {
  const found = run === undefined ? [] : [await findRun(home, run)];
  if (run === undefined) {
    await TaskDir.forEach(home, async (taskDir) => {
      found.push(...(await taskDir.runIds()).map((runId) => ({ taskDir, dir: taskDir.run(runId) })));
      if (!dryRun) await taskDir.sweep(home);
    });
  }
  const rows: PrunedRun[] = [];
  for (const { taskDir, dir } of found) if (!dir.pruned) rows.push(await pruneRun(taskDir, dir, env, dryRun ?? false));
  return rows.sort((a, b) => a.run_dir.localeCompare(b.run_dir));
}

async function pruneRun(taskDir: TaskDir, dir: RunDir, env: Environment, dryRun: boolean): Promise<PrunedRun> {
  const { bytes, partial } = await measureTree(dir.path);
  const prunable = await dir.read().then(
    (record) => checkPrunable(record, env),
    (error: unknown) => ({ state: "unknown" as const, reason: getErrorMessage(error) }),
  );
  const row = {
    run_id: basename(dir.path),
    task_id: basename(taskDir.path),
    run_dir: dir.path,
    ...prunable,
    size_bytes: bytes,
    size_partial: partial,
    pruned: false,
  };
  if (dryRun || prunable.state !== "finished") return row;
  return taskDir.prune(row.run_id).then(
    () => ({ ...row, pruned: true }),
    (error: unknown) => ({ ...row, error: getErrorMessage(error) }),
  );
}

async function checkPrunable(run: RunRecord, env: Environment): Promise<Pick<PrunedRun, "state" | "reason">> {
  const stop = findCurrentStop(run);
  const phase = getPhase(run);
  if (!stop) return { state: "in flight", reason: `it is ${phase}` };
  if (phase === "waiting")
    return { state: "resumable", reason: `it stopped as ${stop.status}; deliver or abandon it first` };
  const unpublished = listSteps(run, "commit").findLast(({ changed }) => changed)?.notices.length;
  if (unpublished && !findDelivery(run)) {
    const { repo, branch } = run.plan;
    const held = await new Checkout(repo, env).git.ask(["for-each-ref", "--count=1", "--contains", getHead(run)]);
    if (!held)
      return { state: "unknown", reason: `no branch of ${repo} has its last commit; fetch ${branch} from its git/` };
  }
  return { state: "finished", reason: `it was ${phase}` };
}
