import { readdir, rename, rm, stat, truncate } from "node:fs/promises";
import { basename, join } from "node:path";
import type { WorkerConfig } from "../config/rules/host-config.js";
import { ENGINES } from "../engines/index.js";
import { deleteCheckpoint } from "../fleet/checkpoint.js";
import { exists, unlessMissing } from "../host/files.js";
import type { Home } from "../host/home.js";
import { withLock } from "../host/lock.js";
import { replaceFile } from "../host/replace-file.js";
import { removeTree, TRASH } from "../host/trees.js";
import type { Environment } from "../lib/environment.js";
import { isOver } from "../pull-requests/rules/watch.js";
import { readWatch } from "../pull-requests/watch-file.js";
import { makeWatchId } from "../run/rules/identity.js";
import { findDelivery, getHead, isFinished, listIgnoredFiles, type RunRecord } from "../run/rules/record.js";
import { RunRepo } from "../run/run-repo.js";
import type { RunDir } from "../run/store/run-dir.js";
import { TaskDir } from "../run/store/task-dir.js";
import { listInstallations } from "../toolchains/rules/toolchain.js";

const HOUR_MS = 3600 * 1000;
/** How long a notice is remembered as sent, from when its cause was last seen. */
const KEEP_NOTICES_MS = 14 * 24 * HOUR_MS;
const MAX_LOG_BYTES = 50 * 1024 * 1024;

/**
 * Frees disk space by deleting files that are no longer needed. A run's record, commits and uncommitted edits are kept.
 */
export async function cleanUp(
  home: Home,
  { keep_finished_hours, keep_caches_days }: WorkerConfig,
  env: Environment,
  onError: (error: unknown) => void,
): Promise<void> {
  const finishedBefore = Date.now() - keep_finished_hours * HOUR_MS;
  const toolchainsInUse = new Set<string>();
  async function visit(taskDir: TaskDir, dir: RunDir): Promise<void> {
    // A worker may have been stopped while it was deleting these.
    for (const path of await listPaths(dir.path)) if (path.endsWith(TRASH)) await removeTree(path);
    const run = await dir.read();
    if (!isFinished(run)) {
      for (const { mount } of listInstallations(await dir.readToolchain()))
        if (mount) toolchainsInUse.add(basename(mount));
    } else if (run.steps.every(({ at }) => Date.parse(at) < finishedBefore)) {
      if (!dir.pruned) await cleanRun(dir, run, env);
      if ((await taskDir.currentRunId()) === run.plan.runId && !(await isWatched(home, run)))
        await deleteCheckpoint(home, taskDir, env);
    }
  }
  for (const taskDir of await TaskDir.all(home))
    for (const runId of await taskDir.runIds()) await visit(taskDir, taskDir.run(runId)).catch(onError);

  const usedBefore = Date.now() - keep_caches_days * 24 * HOUR_MS;
  for (const folder of [home.models, ...(await listPaths(home.dependencies))])
    for (const path of await listPaths(folder)) if (await isUnusedSince(path, usedBefore)) await removeCache(path);
  for (const path of await listPaths(home.notices))
    if (await isUnusedSince(path, Date.now() - KEEP_NOTICES_MS)) await removeTree(path);
  await cleanToolchains(home, usedBefore, toolchainsInUse);
  for (const path of await listPaths(home.service))
    if (path.endsWith(".log") && (await stat(path)).size > MAX_LOG_BYTES) await truncate(path);
}

async function cleanRun(dir: RunDir, run: RunRecord, env: Environment): Promise<void> {
  // Only a working run needs these, and they can be created again.
  for (const path of [dir.file("dependencies"), dir.file("trees"), dir.file("reserve"), dir.spareCopies])
    await removeTree(path);
  const transcripts = Object.values(ENGINES).map(({ stateFolder }) => stateFolder);
  for (const agentHome of await listPaths(dir.file("agents")))
    for (const path of await listPaths(agentHome)) if (!transcripts.includes(basename(path))) await removeTree(path);
  if (await exists(dir.worktreeDeleted)) return removeTree(dir.paths.worktree);
  const repo = new RunRepo(dir.path, run.plan, env);
  const isCommitted = (await repo.snapshotWorktree()) === (await repo.resolveTree(getHead(run)));
  if (!isCommitted || listIgnoredFiles(run).length > 0) return;
  await replaceFile(dir.worktreeDeleted, "");
  await removeTree(dir.paths.worktree);
}

/** While a story's PR is watched the story can still move to another host, so its checkpoint must be kept. */
async function isWatched(home: Home, run: RunRecord): Promise<boolean> {
  const pr = findDelivery(run)?.pr;
  const watch = pr ? await readWatch(home, makeWatchId(run.plan.repo, pr.number)) : undefined;
  return watch !== undefined && !isOver(watch.state);
}

/** Renames the cache before deleting it, so that no run finds half of it. */
async function removeCache(path: string): Promise<void> {
  const renamed = path.endsWith(".deleted") ? path : `${path}.deleted`;
  await rename(path, renamed);
  await removeTree(renamed);
}

/** Deletes unused toolchains. A toolchain's `.installed` file is touched whenever a run uses it. */
async function cleanToolchains(home: Home, usedBefore: number, inUse: ReadonlySet<string>): Promise<void> {
  for (const marker of (await listPaths(home.toolchains)).filter((path) => path.endsWith(".installed"))) {
    const folder = marker.slice(0, -".installed".length);
    if (inUse.has(basename(folder)) || !(await isUnusedSince(marker, usedBefore))) continue;
    await withLock(`${folder}.lock`, async () => {
      if (!(await isUnusedSince(marker, usedBefore))) return;
      await rm(marker);
      await removeTree(folder);
    });
  }
  const downloads = join(home.toolchains, "conda/pkgs");
  if (await isUnusedSince(downloads, usedBefore)) await removeTree(downloads);
}

async function isUnusedSince(path: string, time: number): Promise<boolean> {
  return ((await unlessMissing(stat(path)))?.mtimeMs ?? Infinity) < time;
}

async function listPaths(folder: string): Promise<string[]> {
  return ((await unlessMissing(readdir(folder))) ?? []).map((name) => join(folder, name));
}
