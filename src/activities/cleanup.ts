import { readdir, rm, stat, truncate } from "node:fs/promises";
import { basename, join } from "node:path";
import { ENGINES } from "../adapters/engines/index.js";
import { CheckpointRemote } from "../adapters/git/checkpoint-remote.js";
import { unlessMissing } from "../adapters/host/files.js";
import type { Home } from "../adapters/host/home.js";
import { emptyFolder, removeTree } from "../adapters/host/trees.js";
import type { RunDir } from "../adapters/run-store/run-dir.js";
import { TaskDir } from "../adapters/run-store/task-dir.js";
import { readWatch } from "../adapters/run-store/watch-file.js";
import { CODER } from "../domain/agents.js";
import type { WorkerConfig } from "../domain/dispatch/config.js";
import type { Environment } from "../domain/environment.js";
import { checkpointRemoteOf } from "../domain/fleet/checkpoint.js";
import { watchIdOf } from "../domain/identity.js";
import { isOver } from "../domain/pr/watch.js";
import { currentStop, deliveryOf, ignoredFilesOf, phaseOf, type RunRecord, stepsOf } from "../domain/run/record.js";
import { turnName } from "../domain/run/steps.js";
import { installationsIn } from "../domain/toolchains/toolchain.js";

const HOUR_MS = 3600 * 1000;
const MAX_LOG_BYTES = 50 * 1024 * 1024;

/** What only a working run needs, and could be made again. */
const REMADE = ["dependencies", "trees", "git-dependencies", "copied", "reserve"];

/** Deletes what takes room and is no longer needed. A run's record, its commits and its unpublished edits stay. */
export async function cleanUp(
  home: Home,
  { keep_finished_hours, keep_caches_days }: WorkerConfig,
  env: Environment,
  onError: (error: unknown) => void,
): Promise<void> {
  const finishedBefore = Date.now() - keep_finished_hours * HOUR_MS;
  const toolchainsInUse = new Set<string>();
  async function visit(taskDir: TaskDir, dir: RunDir): Promise<void> {
    const run = await dir.read();
    if (!currentStop(run) || phaseOf(run) === "waiting") {
      for (const { mount } of installationsIn(await dir.readToolchain()))
        if (mount) toolchainsInUse.add(basename(mount));
    } else if (run.steps.every(({ at }) => Date.parse(at) < finishedBefore)) {
      if (!dir.pruned) await cleanRun(dir, run);
      if ((await taskDir.currentRunId()) === run.plan.runId) await deleteCheckpoint(home, taskDir, run, env);
    }
  }
  for (const taskDir of await TaskDir.all(home))
    for (const runId of await taskDir.runIds()) await visit(taskDir, taskDir.run(runId)).catch(onError);

  const usedBefore = Date.now() - keep_caches_days * 24 * HOUR_MS;
  for (const folder of [home.models, home.notices, ...(await pathsIn(home.dependencies))])
    for (const path of await pathsIn(folder)) if (await isUnusedSince(path, usedBefore)) await removeTree(path);
  await cleanToolchains(home, usedBefore, toolchainsInUse);
  for (const path of await pathsIn(home.service))
    if (path.endsWith(".log") && (await stat(path)).size > MAX_LOG_BYTES) await truncate(path);
}

async function cleanRun(dir: RunDir, run: RunRecord): Promise<void> {
  for (const name of REMADE) await removeTree(dir.file(name));
  const transcripts = Object.values(ENGINES).map(({ stateFolder }) => stateFolder);
  for (const agentHome of await pathsIn(dir.file("agents")))
    for (const path of await pathsIn(agentHome)) if (!transcripts.includes(basename(path))) await removeTree(path);
  const hasFiles = (await pathsIn(dir.paths.worktree)).length > 0;
  if (hasFiles && !(await mayHoldUnpublishedEdits(dir, run))) await emptyFolder(dir.paths.worktree);
}

/** The coder has begun a turn since its last commit, or has left source that git ignores. */
async function mayHoldUnpublishedEdits(dir: RunDir, run: RunRecord): Promise<boolean> {
  const committed = stepsOf(run, "commit").findLast(({ by }) => by === CODER)?.round ?? 0;
  const jobs = (await pathsIn(dir.file("jobs"))).map((path) => basename(path));
  // A converge's first round has no coder.
  const laterTurns = [1, 2].map((more) => turnName({ round: committed + more, role: CODER, try: 1 }));
  return laterTurns.some((name) => jobs.includes(name)) || ignoredFilesOf(run).length > 0;
}

/** A story can still be moved while its PR is watched. */
async function deleteCheckpoint(home: Home, taskDir: TaskDir, run: RunRecord, env: Environment): Promise<void> {
  const { repo, taskId } = run.plan;
  const [name, custody, pr] = [checkpointRemoteOf(run.plan), await taskDir.readCustody(), deliveryOf(run)?.pr];
  if (!name || !custody || custody.host !== (await home.hostName())) return;
  const watch = pr && (await readWatch(home, watchIdOf(repo, pr.number)));
  if (watch && !isOver(watch.state)) return;
  await (await CheckpointRemote.open(repo, name, taskId, env)).delete(custody.sha);
  await taskDir.writeCustody(null);
}

/** A tool's marker is touched whenever a run is given the tool. */
async function cleanToolchains(home: Home, usedBefore: number, inUse: ReadonlySet<string>): Promise<void> {
  for (const marker of (await pathsIn(home.toolchains)).filter((path) => path.endsWith(".installed"))) {
    const folder = marker.slice(0, -".installed".length);
    if (inUse.has(basename(folder)) || !(await isUnusedSince(marker, usedBefore))) continue;
    await rm(marker);
    await removeTree(folder);
  }
  const downloads = join(home.toolchains, "conda/pkgs");
  if (await isUnusedSince(downloads, usedBefore)) await removeTree(downloads);
}

async function isUnusedSince(path: string, time: number): Promise<boolean> {
  return ((await unlessMissing(stat(path)))?.mtimeMs ?? Infinity) < time;
}

async function pathsIn(folder: string): Promise<string[]> {
  return ((await unlessMissing(readdir(folder))) ?? []).map((name) => join(folder, name));
}
