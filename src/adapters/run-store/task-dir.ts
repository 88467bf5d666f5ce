import { mkdir, readdir, readFile, realpath, rm, symlink } from "node:fs/promises";
import { join, resolve } from "node:path";
import { codeOf, InputError, messageOf } from "../../domain/errors.js";
import { requestSchema, type StoryRequest } from "../../domain/run/plan.js";
import { exists, readJson, toJson, unlessMissing } from "../host/files.js";
import type { Home } from "../host/home.js";
import { replaceFile } from "../host/replace-file.js";
import { RunDir } from "./run-dir.js";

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
        if (codeOf(error) !== "EEXIST")
          throw new InputError(`Cannot create ${wanted}: ${messageOf(error)}. Choose another --work-dir.`);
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
    await replaceFile(join(this.path, "request.json"), toJson(request));
  }

  async readRequest(): Promise<StoryRequest> {
    const request = await readJson(join(this.path, "request.json"), requestSchema);
    if (!request) throw new InputError(`${this.path} has lost its request.json. Run the story again.`);
    return request;
  }

  run(runId: string): RunDir {
    return new RunDir(join(this.path, runId));
  }

  async currentRunId(): Promise<string | undefined> {
    const runId = (await unlessMissing(readFile(join(this.path, "current"), "utf8")))?.trim();
    return runId && (await exists(this.run(runId).file("plan.json"))) ? runId : undefined;
  }

  async currentRun(): Promise<RunDir | undefined> {
    const runId = await this.currentRunId();
    return runId === undefined ? undefined : this.run(runId);
  }

  /** The last act of preparing a run. A folder that was never made current is a leftover. */
  async makeCurrent(runId: string): Promise<void> {
    await replaceFile(join(this.path, "current"), `${runId}\n`);
  }
}
