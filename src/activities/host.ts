import { RunRepo } from "../adapters/git/run-repo.js";
import type { Home } from "../adapters/host/home.js";
import { writeReports } from "../adapters/run-store/reports.js";
import type { RunDir } from "../adapters/run-store/run-dir.js";
import { TaskDir } from "../adapters/run-store/task-dir.js";
import type { Environment } from "../domain/environment.js";
import type { Plan } from "../domain/run/plan.js";
import type { Step } from "../domain/run/steps.js";
import type { RunRef } from "../workflows/contract.js";
import { KeyedLock } from "./keyed-lock.js";

/** Where a story's environment comes from: the command that started it, or the worker's own. */
export interface Credentials {
  environmentOf(taskId: string): Promise<Environment>;
  forget(taskId: string): Promise<void>;
}

/** What a step needs to work on a run. */
export interface Workplace {
  host: Host;
  dir: RunDir;
  plan: Plan;
  env: Environment;
  repo: RunRepo;
}

/** Enough for every run that one host works on at a time. */
const CACHED_RUNS = 200;

/** The worker's view of its host, which every activity shares. */
export class Host {
  readonly locks = new KeyedLock();
  private readonly dirs = new Map<string, RunDir>();

  constructor(
    readonly home: Home,
    readonly credentials: Credentials,
  ) {}

  runDir({ taskDir, runId }: RunRef): RunDir {
    const fresh = new TaskDir(taskDir).run(runId);
    const dir = this.dirs.get(fresh.path) ?? fresh;
    this.dirs.delete(dir.path);
    this.dirs.set(dir.path, dir);
    for (const oldest of this.dirs.keys()) if (this.dirs.size > CACHED_RUNS) this.dirs.delete(oldest);
    return dir;
  }

  /** Drops what was read of a run, whose directory may be deleted once it has stopped. */
  release(dir: RunDir): void {
    this.dirs.delete(dir.path);
  }

  async workplace(ref: RunRef): Promise<Workplace> {
    const dir = this.runDir(ref);
    const [{ plan }, env] = await Promise.all([dir.read(), this.credentials.environmentOf(ref.taskId)]);
    return { host: this, dir, plan, env, repo: new RunRepo(dir.path, plan, env) };
  }

  /** Stores a step. The reports come first, so whoever sees a stop can read its result.json. */
  async record(dir: RunDir, step: Step): Promise<void> {
    await this.locks.hold(dir.path, async () => {
      if (await dir.has(step)) return;
      await writeReports(dir, await dir.read(step));
      await dir.record(step);
    });
  }
}
