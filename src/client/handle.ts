import { setTimeout as sleep } from "node:timers/promises";
import { readFreeBytes } from "../host/disk.js";
import { exists } from "../host/files.js";
import { InputError, UnreachableError } from "../lib/errors.js";
import { DeclinedError } from "../pull-requests/rules/job.js";
import { getBehaviour } from "../run/rules/kinds/index.js";
import { findCurrentStop, listSteps } from "../run/rules/record.js";
import { findRedispatchTime } from "../run/rules/usage-limits.js";
import { ProgressReader } from "../run/store/preparation-log.js";
import type { RunDir } from "../run/store/run-dir.js";
import { TaskDir } from "../run/store/task-dir.js";
import type { JobRef } from "../workflows/contract.js";
import type { ActivityFeed, AgentActivity } from "./activity.js";
import type { Backend, WorkflowRequest, WorkflowSubject } from "./backend.js";
import { isAnswered, type RunCommand } from "./commands.js";
import { type RunSnapshot, readSnapshot } from "./report.js";
import type { Closed } from "./temporal.js";
import { waitUntilSynced } from "./tracker-sync.js";

export interface WaitOptions {
  /** Called often while waiting, with the run as it stands; with undefined while it is being prepared. */
  onProgress?(run: RunSnapshot | undefined): void | Promise<void>;
  /** Called with each step of the setup and of the checks on the base commit, before there is a run. */
  onPreparing?(line: string): void;
  /** Called with each thing that an agent says or does. */
  onActivity?(activity: AgentActivity): void;
  /** Ends the waiting, not the run. */
  signal?: AbortSignal;
}

/** What a handle needs to follow a workflow that a command has started or reached. */
interface Live {
  backend: Backend;
  task: JobRef;
  subject: WorkflowSubject;
  feed: ActivityFeed;
  /** What was sent. */
  request: WorkflowRequest;
  /** An answer to a stop that no worker has confirmed yet. It is sent again if its workflow is lost. */
  unconfirmed: RunCommand | undefined;
  replacesRun: boolean;
  served: boolean;
  notify(message: string): void;
  wakeTrackerSync(): Promise<void>;
  /** It asked for a job while the workflow of an earlier one was open, which may have been about to close. */
  joined: boolean;
}

const POLL_MS = 100;
const MAX_RESENDS = 3;
const POLLS_PER_HEALTH_CHECK = 10;
/** With less than this, a run may not even be able to record that it waits. */
const FULL_BYTES = 512 * 1024;

/** A story that a command has started, attached to or replayed. Progress is read from its run directory. */
export class StoryHandle {
  private readonly sentAt = new Date().toISOString();
  private readonly preparation = new ProgressReader(this.sentAt);
  private dir: RunDir | undefined;
  private hasToldOfFullDisk = false;
  private resent = 0;

  constructor(
    readonly taskId: string,
    /** The run as it stood before the command. */
    readonly before: RunSnapshot | undefined,
    /** Absent when the command only replays a result. */
    private readonly live?: Live,
  ) {}

  get replayed(): boolean {
    return this.live === undefined;
  }

  /** Resolves once the run is at work, or at once if no worker is up. Throws an `InputError` if the story is refused. */
  started(options: WaitOptions = {}): Promise<RunSnapshot | undefined> {
    if (this.live?.served === false) return this.read(this.live);
    return this.until((run) => run.result === null || this.isNewStop(run), options);
  }

  /** Resolves when the run stops, delivered or waiting for a decision, and any tracker has been told. */
  async stopped(options: WaitOptions = {}): Promise<RunSnapshot> {
    try {
      const run = (await this.until((each) => this.isNewStop(each), options)) as RunSnapshot;
      await this.waitForTracker(run);
      return run;
    } catch (error) {
      if (error instanceof InputError) await this.waitForTracker(undefined);
      throw error;
    }
  }

  /** Resolves when the story's workflow closes. A story that was cancelled while it was being prepared has no run. */
  closed(options: WaitOptions = {}): Promise<RunSnapshot | undefined> {
    return this.until(() => false, options);
  }

  /** Lets the turns and checks in progress finish, and stops the run there. It works while the run is being prepared. */
  async pause(): Promise<void> {
    const { backend, task, subject } = this.live ?? {};
    if (task && subject)
      await backend?.send(task, subject, {
        command: { name: "pause", argument: {}, needsNoAnswer: true },
        attaching: true,
      });
  }

  private async waitForTracker(run: RunSnapshot | undefined): Promise<void> {
    const { live } = this;
    const notice = live?.task.mirrored && (await waitUntilSynced(live.backend.home, this.taskId, run?.record));
    if (notice) live.notify(notice);
  }

  /**
   * Whether the run has stopped since the command, with its workflow left open. If the workflow closes at the stop, the
   * handle waits for that instead, since only then are the run's credentials gone.
   */
  private isNewStop(run: RunSnapshot): boolean {
    const { before } = this;
    const countStops = ({ record }: RunSnapshot) => listSteps(record, "stop").length;
    // The command has lifted an earlier pause, though perhaps only after the run had stopped for it.
    const lifted =
      (this.live?.request.command ?? this.live?.request.ifOpen)?.name === "resume" &&
      (findCurrentStop(run.record)?.pausedAt ?? this.sentAt) < this.sentAt;
    const staysOpen = getBehaviour(run.record.plan).waitsAtStop || findRedispatchTime(run.record) !== null;
    return (
      run.phase === "waiting" &&
      staysOpen &&
      !lifted &&
      (run.dir !== before?.dir || countStops(run) > countStops(before))
    );
  }

  /** Polls the run directory until the run is `reached` or its workflow has closed. */
  private async until(reached: (run: RunSnapshot) => boolean, options: WaitOptions): Promise<RunSnapshot | undefined> {
    const { live, before } = this;
    if (!live) return before;
    const closing = new Closing(live);
    try {
      for (let poll = 1; ; poll++) {
        // The workflow is looked at first, so that the run is never older than the news that it has closed.
        const closed = closing.check();
        const run = await this.read(live);
        if (live.unconfirmed && before && (await isAnswered(live.task, before, live.unconfirmed)))
          live.unconfirmed = undefined;
        // An earlier job's run is not this command's, unless it goes on.
        const ownRun = live.task.ask && this.isUntouched(run) ? undefined : run;
        await this.report(live, run, options);
        await options.onProgress?.(ownRun);

        const wasMissed = closed !== undefined && this.wasMissed(live, closed, run);
        if (closed && !wasMissed) return toResult(live, closed, hasFailed(closed) ? ownRun : run);
        if (run && reached(run)) return run;
        if (poll % POLLS_PER_HEALTH_CHECK === 0 && (await this.hasRoom(live))) {
          if (wasMissed && ++this.resent > MAX_RESENDS)
            throw new Error(`The workflow did not act: ${describeClosing(closed)}.`);
          if ((await live.backend.needsRestart()) || wasMissed) {
            closing.forget();
            await sendAgain(live);
          }
        }
        await sleep(POLL_MS, undefined, { signal: options.signal });
      }
    } finally {
      closing.forget();
    }
  }

  private async report(
    live: Live,
    run: RunSnapshot | undefined,
    { onPreparing, onActivity }: WaitOptions,
  ): Promise<void> {
    if (onPreparing) for (const line of await this.preparation.read(live.task.taskDir)) onPreparing(line);
    if (onActivity && run && this.dir) for (const each of await live.feed.read(this.dir, run.record)) onActivity(each);
  }

  /** Whether a workflow is gone, or has closed, without having done what the command asked. */
  private wasMissed({ request, unconfirmed, joined }: Live, closed: Closed, run: RunSnapshot | undefined): boolean {
    if (closed === "unknown") return request.cancel !== "if open";
    if ("outcome" in closed && !("runId" in closed.outcome)) return "gone" in closed.outcome;
    return this.isUntouched(run) && (unconfirmed !== undefined || (joined && this.resent === 0));
  }

  private isUntouched(run: RunSnapshot | undefined): boolean {
    return run?.dir === this.before?.dir && run?.record.steps.length === this.before?.record.steps.length;
  }

  private async hasRoom({ backend, task, notify }: Live): Promise<boolean> {
    for (const path of [backend.home.path, task.taskDir]) {
      if ((await readFreeBytes(path)) >= FULL_BYTES) continue;
      if (!this.hasToldOfFullDisk) notify(`The disk is full at ${path}. The run goes on by itself once there is room.`);
      this.hasToldOfFullDisk = true;
      return false;
    }
    return true;
  }

  private async read({ task, replacesRun }: Live): Promise<RunSnapshot | undefined> {
    const current = await new TaskDir(task.taskDir).currentRun();
    if (!current || (replacesRun && current.path === this.before?.dir)) return undefined;
    if (this.dir?.path !== current.path) this.dir = current;
    // A merge-gate's run is deleted as the next takes its place.
    return readSnapshot(this.dir).catch(async (error: unknown) => {
      if (await exists(current.path)) throw error;
      return undefined;
    });
  }
}

/** Watches for a workflow to close, across restarts of its server. */
class Closing {
  private watch: { abort: AbortController; closed?: Closed; failed?: boolean } | undefined;

  constructor(private readonly live: Live) {}

  check(): Closed | undefined {
    if (this.watch && !this.watch.failed) return this.watch.closed;
    const watch = { abort: new AbortController() };
    this.watch = watch;
    this.live.backend.workflows?.closed(this.live.task.taskId, watch.abort.signal).then(
      (closed) => Object.assign(watch, { closed }),
      () => Object.assign(watch, { failed: true }),
    );
    return undefined;
  }

  forget(): void {
    this.watch?.abort.abort();
    this.watch = undefined;
  }
}

/** Restarts the service and, if its database has gone, the workflow. An answer to a stop is safe to repeat. */
async function sendAgain({ backend, task, subject, request, unconfirmed, wakeTrackerSync }: Live): Promise<void> {
  await backend.send(task, subject, { command: unconfirmed, cancel: request.cancel, attaching: true });
  if (task.mirrored) await wakeTrackerSync();
}

function toResult({ request }: Live, closed: Closed, run: RunSnapshot | undefined): RunSnapshot | undefined {
  if (request.cancel && !run) return undefined;
  const outcome = closed !== "unknown" && "outcome" in closed ? closed.outcome : undefined;
  if (outcome && "refused" in outcome) throw new (outcome.passing ? UnreachableError : InputError)(outcome.refused);
  if (outcome && "declined" in outcome) throw new DeclinedError(outcome);
  if (run?.result) return run;
  throw new Error(
    `The workflow ended without a result: ${describeClosing(closed)}. The same command continues the run.`,
  );
}

function hasFailed(closed: Closed | undefined): closed is { failure: string } {
  return typeof closed === "object" && "failure" in closed;
}

function describeClosing(closed: Closed | undefined): string {
  return hasFailed(closed) ? closed.failure : "it closed just as the command reached it";
}
