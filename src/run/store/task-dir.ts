import { existsSync } from "node:fs";
import { mkdir, readdir, readFile, realpath, rename, rm, stat, symlink } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import { z } from "zod";
import { exists, readJsonIfWhole, toJson, unlessMissing } from "../../host/files.js";
import type { Home } from "../../host/home.js";
import { withLock } from "../../host/lock.js";
import { replaceFile } from "../../host/replace-file.js";
import { removeTree } from "../../host/trees.js";
import { getErrorCode, getErrorMessage, InputError } from "../../lib/errors.js";
import { type JobRequest, jobRequestSchema } from "../../pull-requests/rules/job.js";
import { refusalSchema, type StoredRefusal, type SyncState, syncStateSchema } from "../../trackers/rules/sync-state.js";
import { requestSchema, type StoryRequest } from "../rules/plan.js";
import { PRUNED, RunDir } from "./run-dir.js";

const RUN_FOLDER = /^[0-9a-f]{8}$/;
const KEPT_BY_PRUNE = ["plan.json", "steps", "state.json"];
const REFUSAL = "refusal.json";
const CALLED_OFF = "called-off.json";
const CUSTODY = "custody.json";
const STAGED_SYNC_STATE = "moved-mirror.json";
/**
 * How long the directory of a story with no run is kept. It is long, because the story may only be waiting for a
 * worker.
 */
const KEEP_WITHOUT_RUN_MS = 30 * 24 * 3600 * 1000;
/** Few enough to stay under a low limit on open files. */
const VISITS_AT_ONCE = 32;

const custodySchema = z.object({ sha: z.string(), host: z.string() });
type Custody = z.infer<typeof custodySchema>;

/** A story's directory: its latest request and result, and one folder for each of its runs. */
export class TaskDir {
  constructor(readonly path: string) {}

  /**
   * Finds or creates a story's directory. One under another `workDir` is linked from the state directory, so a later
   * command finds the same directory whatever its flags.
   */
  static async ensure(home: Home, taskId: string, workDir?: string): Promise<TaskDir> {
    await home.create();
    const entry = join(home.runs, taskId);
    if (!(await exists(entry))) {
      const wanted = resolve(workDir ?? home.runs, taskId);
      try {
        await rm(entry, { force: true }).catch(() => {}); // a link whose folder is gone
        await mkdir(wanted, { recursive: true, mode: 0o700 });
        if (wanted !== entry) await symlink(wanted, entry);
      } catch (error) {
        if (getErrorCode(error) !== "EEXIST")
          throw new InputError(`Cannot create ${wanted}: ${getErrorMessage(error)}. Choose another --work-dir.`);
      }
    }
    return new TaskDir(await realpath(entry));
  }

  static async all(home: Home): Promise<TaskDir[]> {
    const runs = await unlessMissing(realpath(home.runs));
    if (!runs) return [];
    const paths = await Promise.all(
      (await readdir(runs, { withFileTypes: true })).map((entry) =>
        entry.isSymbolicLink() ? unlessMissing(realpath(join(runs, entry.name))) : join(runs, entry.name),
      ),
    );
    return paths.flatMap((path) => (path ? new TaskDir(path) : []));
  }

  /** Visits every story's directory, several at a time. */
  static async forEach(home: Home, visit: (taskDir: TaskDir) => Promise<void>): Promise<void> {
    const tasks = await TaskDir.all(home);
    for (let start = 0; start < tasks.length; start += VISITS_AT_ONCE)
      await Promise.all(tasks.slice(start, start + VISITS_AT_ONCE).map(visit));
  }

  async writeRequest(request: StoryRequest): Promise<void> {
    await this.changeRequest(() => request, request);
  }

  /** Undefined if the story has never been asked for, or if its request is half-written. */
  findRequest(): Promise<StoryRequest | undefined> {
    return readJsonIfWhole(join(this.path, "request.json"), requestSchema);
  }

  async readRequest(): Promise<StoryRequest> {
    const request = await this.findRequest();
    if (!request) throw new InputError(`${this.path} has lost its request.json. Run the story again.`);
    return request;
  }

  /**
   * Changes the stored request under a lock, because a command, the daemon and the story's workflow may do so at once.
   * `fallback` is used if there is no stored request.
   */
  async changeRequest(
    change: (request: StoryRequest) => StoryRequest | Promise<StoryRequest>,
    fallback?: StoryRequest,
  ): Promise<StoryRequest> {
    await mkdir(this.path, { recursive: true });
    return withLock(join(this.path, "request.lock"), async () => {
      const stored = fallback ? ((await this.findRequest()) ?? fallback) : await this.readRequest();
      const request = await change(stored);
      await replaceFile(join(this.path, "request.json"), toJson(request));
      return request;
    });
  }

  /** Stores why the last attempt to start the story failed. Null clears it. */
  async writeRefusal(refusal: StoredRefusal | null): Promise<void> {
    await this.writeOrRemove(REFUSAL, refusal);
  }

  /**
   * Stops further attempts to start a story that has no run. It uses a separate file, because an attempt in progress
   * may overwrite the refusal.
   */
  async blockStart(message: string): Promise<void> {
    const refusal: StoredRefusal = { message, at: new Date().toISOString(), passing: false };
    if ((await this.readRefusal())?.passing !== false) await replaceFile(join(this.path, CALLED_OFF), toJson(refusal));
  }

  /** Lets a story that was refused or called off be tried again. */
  async allowStart(): Promise<void> {
    for (const name of [REFUSAL, CALLED_OFF]) await rm(join(this.path, name), { force: true });
  }

  async readRefusal(): Promise<StoredRefusal | undefined> {
    const read = (name: string) => readJsonIfWhole(join(this.path, name), refusalSchema);
    return (await read(CALLED_OFF)) ?? read(REFUSAL);
  }

  /** The commit of the story's checkpoint and the host that owns it, as this host last saw them. */
  readCustody(): Promise<Custody | undefined> {
    return readJsonIfWhole(join(this.path, CUSTODY), custodySchema);
  }

  async writeCustody(custody: Custody | null): Promise<void> {
    await this.writeOrRemove(CUSTODY, custody);
  }

  /**
   * Holds the tracker sync state of a story that came from another host, until its sync workflow has moved here too.
   */
  async stageSyncState(syncState: SyncState | null): Promise<void> {
    await this.writeOrRemove(STAGED_SYNC_STATE, syncState);
  }

  readStagedSyncState(): Promise<SyncState | undefined> {
    return readJsonIfWhole(join(this.path, STAGED_SYNC_STATE), syncStateSchema);
  }

  /**
   * Each PR job request has its own file, named by the id `ask`, because a person and the watcher may send one at the
   * same moment.
   */
  async writeJobRequest(ask: string, request: JobRequest): Promise<void> {
    await replaceFile(this.jobRequestFile(ask), toJson(request));
  }

  async readJobRequest(ask: string): Promise<JobRequest> {
    const request = await readJsonIfWhole(this.jobRequestFile(ask), jobRequestSchema);
    if (!request) throw new InputError(`${this.jobRequestFile(ask)} is gone. Run the command again.`);
    return request;
  }

  async removeJobRequest(ask: string): Promise<void> {
    await rm(this.jobRequestFile(ask), { force: true });
  }

  private jobRequestFile(ask: string): string {
    return join(this.path, `request-${ask}.json`);
  }

  run(runId: string): RunDir {
    const path = join(this.path, runId);
    return new RunDir(existsSync(path + PRUNED) ? path + PRUNED : path);
  }

  /** The ids of the runs that were fully prepared. A run gets its first state.json at that point. */
  async runIds(): Promise<string[]> {
    const ids: string[] = [];
    for (const name of await this.listRunFolders()) {
      const has = (file: string) => exists(join(this.path, name, file));
      if ((await has("state.json")) || (await has("steps"))) ids.push(basename(name, PRUNED));
    }
    return ids;
  }

  /** Whether a run's directory exists and is still being prepared. */
  async isPreparing(): Promise<boolean> {
    return (await this.listRunFolders()).length > (await this.runIds()).length;
  }

  async currentRunId(): Promise<string | undefined> {
    const runId = (await unlessMissing(readFile(join(this.path, "current"), "utf8")))?.trim();
    if (runId === undefined) return undefined;
    if (RUN_FOLDER.test(runId)) return (await exists(this.run(runId).file("plan.json"))) ? runId : undefined;
    // The file is damaged, so use the latest run. Starting a new one would pay for the story again.
    const plans = await Promise.all((await this.runIds()).map(async (id) => (await this.run(id).read()).plan));
    return plans.sort((a, b) => b.ordinal - a.ordinal)[0]?.runId;
  }

  async currentRun(): Promise<RunDir | undefined> {
    const runId = await this.currentRunId();
    return runId === undefined ? undefined : this.run(runId);
  }

  /** The last step of preparing a run. A folder that never became current is left over from a failed attempt. */
  async makeCurrent(runId: string): Promise<void> {
    await replaceFile(join(this.path, "current"), `${runId}\n`);
  }

  /**
   * Deletes a run. The story's latest run keeps its plan, steps and state.json, so that running the story again still
   * costs nothing.
   */
  async prune(runId: string): Promise<void> {
    await rename(join(this.path, runId), join(this.path, runId + PRUNED));
    await this.emptyPruned(runId);
  }

  /** Deletes what an interrupted `prune` left, and the whole directory of a story that was refused long ago. */
  async sweep(home: Home): Promise<void> {
    const folders = await this.listRunFolders();
    for (const name of folders) if (name.endsWith(PRUNED)) await this.emptyPruned(basename(name, PRUNED));
    if (folders.length > 0) return;
    const modifiedAt = (await unlessMissing(stat(this.path)))?.mtimeMs ?? Date.now();
    if (Date.now() - modifiedAt < KEEP_WITHOUT_RUN_MS) return;
    if (await home.readCredentials(basename(this.path))) return;
    await removeTree(this.path);
    await rm(join(home.runs, basename(this.path)), { force: true });
  }

  private async writeOrRemove(name: string, data: object | null): Promise<void> {
    const path = join(this.path, name);
    if (data) await replaceFile(path, toJson(data));
    else await rm(path, { force: true });
  }

  private async emptyPruned(runId: string): Promise<void> {
    const dir = this.run(runId);
    if (runId !== (await this.currentRunId())) return removeTree(dir.path);
    for (const name of await readdir(dir.path)) if (!KEPT_BY_PRUNE.includes(name)) await removeTree(dir.file(name));
  }

  private async listRunFolders(): Promise<string[]> {
    return ((await unlessMissing(readdir(this.path))) ?? []).filter((name) => RUN_FOLDER.test(basename(name, PRUNED)));
  }
}
