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
const RECORD = ["plan.json", "steps", "state.json"];
const REFUSAL = "refusal.json";
const CALLED_OFF = "called-off.json";
/** A story with no run may also be one that waits for a worker. */
const REFUSED_MS = 30 * 24 * 3600 * 1000;

const custodySchema = z.object({ sha: z.string(), host: z.string() });
type Custody = z.infer<typeof custodySchema>;

/** A story's directory: its latest request and result, and one folder for each of its runs. */
export class TaskDir {
  constructor(readonly path: string) {}

  /**
   * Finds or makes a story's directory. One kept under another `workDir` is linked from the state directory, so the
   * story keeps its one identity whichever flags a later command has.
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
    const names = (await unlessMissing(readdir(home.runs))) ?? [];
    const paths = await Promise.all(names.map((name) => unlessMissing(realpath(join(home.runs, name)))));
    return paths.flatMap((path) => (path ? new TaskDir(path) : []));
  }

  async writeRequest(request: StoryRequest): Promise<void> {
    await this.changeRequest(() => request, request);
  }

  async readRequest(): Promise<StoryRequest> {
    const request = await readJsonIfWhole(join(this.path, "request.json"), requestSchema);
    if (!request) throw new InputError(`${this.path} has lost its request.json. Run the story again.`);
    return request;
  }

  /**
   * Changes the request as it is now. A command, the daemon and the story's workflow may all be doing so.
   * `otherwise` stands in for one that is missing.
   */
  async changeRequest(
    change: (request: StoryRequest) => StoryRequest | Promise<StoryRequest>,
    otherwise?: StoryRequest,
  ): Promise<StoryRequest> {
    await mkdir(this.path, { recursive: true });
    return withLock(join(this.path, "request.lock"), async () => {
      const request = await change(await (otherwise ? this.readRequest().catch(() => otherwise) : this.readRequest()));
      await replaceFile(join(this.path, "request.json"), toJson(request));
      return request;
    });
  }

  /** What came of the last try at starting the story. Null when the next begins. */
  async writeRefusal(refusal: StoredRefusal | null): Promise<void> {
    const path = join(this.path, REFUSAL);
    await (refusal ? replaceFile(path, toJson(refusal)) : rm(path, { force: true }));
  }

  /** Keeps a story that has no run from being tried again. It has its own file, since a try may be under way. */
  async callOff(message: string): Promise<void> {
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

  /** What this host last knew of the story's checkpoint: its commit, and whose it is. */
  readCustody(): Promise<Custody | undefined> {
    return readJsonIfWhole(join(this.path, "custody.json"), custodySchema);
  }

  async writeCustody(custody: Custody | null): Promise<void> {
    const path = join(this.path, "custody.json");
    await (custody ? replaceFile(path, toJson(custody)) : rm(path, { force: true }));
  }

  /** Keeps the sync state of a story that has come from another host, until its workflow is here too. */
  async stageSyncState(syncState: SyncState | null): Promise<void> {
    const path = join(this.path, "moved-mirror.json");
    await (syncState ? replaceFile(path, toJson(syncState)) : rm(path, { force: true }));
  }

  readStagedSyncState(): Promise<SyncState | undefined> {
    return readJsonIfWhole(join(this.path, "moved-mirror.json"), syncStateSchema);
  }

  /** Each command's has its own file, since a person and the watcher may ask at the same moment. */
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

  /** Those that were prepared to the end, which is when a run first has a state.json. */
  async runIds(): Promise<string[]> {
    const ids: string[] = [];
    for (const name of await this.runFolders()) {
      const has = (file: string) => exists(join(this.path, name, file));
      if ((await has("state.json")) || (await has("steps"))) ids.push(basename(name, PRUNED));
    }
    return ids;
  }

  /** Whether a run has been begun, and is neither prepared nor refused. */
  async isPreparing(): Promise<boolean> {
    return (await this.runFolders()).length > (await this.runIds()).length;
  }

  async currentRunId(): Promise<string | undefined> {
    const runId = (await unlessMissing(readFile(join(this.path, "current"), "utf8")))?.trim();
    if (runId === undefined) return undefined;
    if (RUN_FOLDER.test(runId)) return (await exists(this.run(runId).file("plan.json"))) ? runId : undefined;
    // The file is damaged. Starting afresh would pay for the story again.
    const plans = await Promise.all((await this.runIds()).map(async (id) => (await this.run(id).read()).plan));
    return plans.sort((a, b) => b.ordinal - a.ordinal)[0]?.runId;
  }

  async currentRun(): Promise<RunDir | undefined> {
    const runId = await this.currentRunId();
    return runId === undefined ? undefined : this.run(runId);
  }

  /** The last act of preparing a run. A folder that was never made current is a leftover. */
  async makeCurrent(runId: string): Promise<void> {
    await replaceFile(join(this.path, "current"), `${runId}\n`);
  }

  /** Deletes a run. The record of the story's latest stays, so that running the story again still costs nothing. */
  async prune(runId: string): Promise<void> {
    await rename(join(this.path, runId), join(this.path, runId + PRUNED));
    await this.emptyPruned(runId);
  }

  /** Deletes what an interrupted `prune` left, and the whole directory of a story that was refused long ago. */
  async sweep(home: Home): Promise<void> {
    const folders = await this.runFolders();
    for (const name of folders) if (name.endsWith(PRUNED)) await this.emptyPruned(basename(name, PRUNED));
    const asked = (await unlessMissing(stat(this.path)))?.mtimeMs ?? Date.now();
    if (folders.length > 0 || Date.now() - asked < REFUSED_MS || (await home.readCredentials(basename(this.path))))
      return;
    await removeTree(this.path);
    await rm(join(home.runs, basename(this.path)), { force: true });
  }

  private async emptyPruned(runId: string): Promise<void> {
    const dir = this.run(runId);
    if (runId !== (await this.currentRunId())) return removeTree(dir.path);
    for (const name of await readdir(dir.path)) if (!RECORD.includes(name)) await removeTree(dir.file(name));
  }

  private async runFolders(): Promise<string[]> {
    return ((await unlessMissing(readdir(this.path))) ?? []).filter((name) => RUN_FOLDER.test(basename(name, PRUNED)));
  }
}
