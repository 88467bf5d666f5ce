import { Context } from "@temporalio/activity";
import { LRUCache } from "lru-cache";
import { ForgeHttp } from "../forges/http.js";
import { CommitFiles } from "../git/commit-files.js";
import { readCopiedSecrets } from "../git/copied-files.js";
import { type DiffFile, type DiffRange, listChangedFiles, readDiff } from "../git/diff.js";
import type { Home } from "../host/home.js";
import { KeyedLock } from "../host/keyed-lock.js";
import { PromiseCache } from "../host/promise-cache.js";
import type { Environment } from "../lib/environment.js";
import { readPackageSources } from "../registries/index.js";
import type { Sources } from "../registries/registry.js";
import { HostLedger } from "../spend/ledger.js";
import { detachedJobs, type JobRunner } from "../supervisor/jobs.js";
import type { Toolchain } from "../toolchains/rules/toolchain.js";
import type { RunRef } from "../workflows/contract.js";
import { readKnownSecrets } from "./known-secrets.js";
import type { Plan } from "./rules/plan.js";
import type { Step } from "./rules/steps.js";
import { RunRepo } from "./run-repo.js";
import { writeReports } from "./store/reports.js";
import type { RunDir } from "./store/run-dir.js";
import { TaskDir } from "./store/task-dir.js";

/**
 * Provides a story's environment variables, which come from the command that started it or from the worker's process.
 */
export interface Credentials {
  /**
   * True for the embedded worker: a command stores each story's credentials, and they are deleted when its workflow
   * closes.
   */
  areLeftByCommands: boolean;
  readEnvironment(taskId: string): Promise<Environment>;
  copy(fromTaskId: string, toTaskId: string): Promise<void>;
  forget(taskId: string): Promise<void>;
}

/** Receives events from a worker. */
export interface Observer {
  began(activity: { type: string; queue: string; attempt: number; waitedMs: number }): void;
  recorded(step: Step): void;
}

interface HostOptions {
  jobs?: JobRunner | undefined;
  observer?: Observer | undefined;
  /** Sends `wake` to a task's workflow, if that is open. Only a worker can. */
  wake?(taskId: string): Promise<void>;
  /** Cancels the work, when the host is used outside a Temporal activity. */
  signal?: AbortSignal;
}

/** A commit's tree, and the files in which it differs from the run's base. */
interface Change {
  tree: string;
  files: { path: string; from: string | null }[];
}

/** What a step needs to work on a run. */
export interface RunContext {
  host: Host;
  dir: RunDir;
  plan: Plan;
  env: Environment;
  /** The registries that the run installs packages from. */
  sources: Required<Sources>;
  /** Values to keep out of whatever is stored or shown. */
  secrets: string[];
  repo: RunRepo;
  toolchain: Toolchain;
}

/** The directories, caches and locks that all of a worker's activities share. */
export class Host {
  readonly locks = new KeyedLock();
  readonly forgeHttp = new ForgeHttp();
  readonly ledger: HostLedger;
  readonly jobs: JobRunner;
  readonly observer: Observer | undefined;
  readonly signal: AbortSignal | undefined;
  readonly wake: HostOptions["wake"];
  private readonly progress = new WeakMap<Context, () => string>();
  /** Enough for every run that one host works on at a time. */
  private readonly dirs = new LRUCache<string, RunDir>({ max: 200 });
  /** Kept small, because a large repo's list of files takes megabytes. */
  private readonly commits = new PromiseCache<CommitFiles>(6);
  /** A round has a dozen checks, and all ask about the same commit. */
  private readonly changes = new PromiseCache<Change>(20);
  /** A panel's reviewers read the same diff. */
  private readonly diffs = new PromiseCache<DiffFile[]>(6);

  constructor(
    readonly home: Home,
    readonly credentials: Credentials,
    { jobs = detachedJobs, observer, signal, wake }: HostOptions = {},
  ) {
    this.jobs = jobs;
    this.observer = observer;
    this.signal = signal;
    this.wake = wake;
    this.ledger = new HostLedger(home.spend);
  }

  /** A signal that aborts when the current step is cancelled or its worker shuts down. */
  cancellation(): AbortSignal {
    return this.signal ?? Context.current().cancellationSignal;
  }

  /** Whether the current step was cancelled, as opposed to its worker shutting down. */
  isCancelled(): boolean {
    return this.signal?.aborted ?? Context.current().cancellationDetails?.cancelRequested ?? false;
  }

  /** Sets the function that describes the current activity's progress in its heartbeats. */
  trackProgress(describe: () => string): void {
    if (!this.signal) this.progress.set(Context.current(), describe);
  }

  readProgress(): string | undefined {
    return this.progress.get(Context.current())?.();
  }

  runDir({ taskDir, runId }: RunRef): RunDir {
    const dir = new TaskDir(taskDir).run(runId);
    if (!this.dirs.has(dir.path)) this.dirs.set(dir.path, dir);
    return this.dirs.get(dir.path) ?? dir;
  }

  /** Drops a run from the cache, because its directory may be deleted once it has stopped. */
  release(dir: RunDir): void {
    this.dirs.delete(dir.path);
  }

  async openRunContext(ref: RunRef): Promise<RunContext> {
    const dir = this.runDir(ref);
    const [{ plan }, env] = await Promise.all([dir.read(), this.credentials.readEnvironment(ref.taskId)]);
    return this.createRunContext(dir, plan, env);
  }

  async createRunContext(dir: RunDir, plan: Plan, env: Environment): Promise<RunContext> {
    const sources = await readPackageSources(plan, env);
    const secrets = [
      ...(await readKnownSecrets(env, sources.registries)),
      ...(await readCopiedSecrets(plan.repo, plan.settings.copyFiles)),
    ];
    const repo = new RunRepo(dir.path, plan, env);
    return { host: this, dir, plan, env, sources, secrets, repo, toolchain: await dir.readToolchain() };
  }

  readCommitFiles({ repo }: RunContext, sha: string): Promise<CommitFiles> {
    return this.commits.get(`${repo.gitDir} ${sha}`, () => CommitFiles.of(repo.git, sha));
  }

  readChange({ repo, plan }: RunContext, sha: string): Promise<Change> {
    async function read(): Promise<Change> {
      const [tree, files] = await Promise.all([repo.resolveTree(sha), listChangedFiles(repo.git, plan.base.sha, sha)]);
      return { tree, files };
    }
    return this.changes.get(`${repo.gitDir} ${plan.base.sha} ${sha}`, read);
  }

  readDiff({ repo }: RunContext, range: DiffRange): Promise<DiffFile[]> {
    return this.diffs.get(JSON.stringify([repo.gitDir, range]), () => readDiff(repo.git, range));
  }

  /** Stores a step. The reports are written first, so whoever sees a stop can also read its result.json. */
  async record(dir: RunDir, step: Step): Promise<void> {
    await this.locks.hold(dir.path, async () => {
      if (await dir.has(step)) return;
      await writeReports(dir, await dir.read(step));
      await dir.record(step);
      this.observer?.recorded(step);
    });
  }
}
