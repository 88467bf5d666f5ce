import { setTimeout as sleep } from "node:timers/promises";
import type { RunDir } from "../adapters/run-store/run-dir.js";
import { TaskDir } from "../adapters/run-store/task-dir.js";
import { InputError } from "../domain/errors.js";
import { stepsOf } from "../domain/run/record.js";
import type { TaskRef } from "../workflows/contract.js";
import type { Backend } from "./backend.js";
import { type RunSnapshot, snapshotOf } from "./report.js";
import type { Closed, Workflows } from "./temporal.js";

export interface WaitOptions {
  /** Called often while waiting, with the run as it stands; with undefined while it is being prepared. */
  onProgress?(run: RunSnapshot | undefined): void;
  /** Ends the waiting, not the run. */
  signal?: AbortSignal;
}

const POLL_MS = 100;
const POLLS_PER_HEALTH_CHECK = 20;

/** A story that a command has started, attached to or replayed. Progress is read from its run directory. */
export class StoryHandle {
  private dir: RunDir | undefined;

  constructor(
    readonly task: TaskRef,
    /** The run as it stood before the command. */
    readonly before: RunSnapshot | undefined,
    /** Absent when the command only replays a result. */
    private readonly live?: { backend: Backend; workflows: Workflows; replacesRun: boolean; served: boolean },
  ) {}

  get replayed(): boolean {
    return this.live === undefined;
  }

  /** Resolves once the run is at work, or at once if no worker is up. Throws an `InputError` if the story is refused. */
  started(options: WaitOptions = {}): Promise<RunSnapshot | undefined> {
    if (this.live?.served === false) return this.read();
    return this.until((run) => run.result === null || this.isNewStop(run), options);
  }

  /** Resolves when the run stops: delivered, or waiting for a decision. */
  stopped(options: WaitOptions = {}): Promise<RunSnapshot> {
    return this.until((run) => this.isNewStop(run), options);
  }

  /** A run that closes is not counted here: it is waited for until its workflow has, when its credentials are gone. */
  private isNewStop(run: RunSnapshot): boolean {
    const { before } = this;
    const stopsOf = ({ record }: RunSnapshot) => stepsOf(record, "stop").length;
    return run.phase === "waiting" && (run.dir !== before?.dir || stopsOf(run) > stopsOf(before));
  }

  private async until(
    reached: (run: RunSnapshot) => boolean,
    { onProgress, signal }: WaitOptions,
  ): Promise<RunSnapshot> {
    if (!this.live) return this.before as RunSnapshot;
    const { backend } = this.live;
    let { workflows } = this.live;
    const done = new AbortController();
    let watching = false;
    let closed: Closed | undefined;
    try {
      for (let poll = 1; ; poll++) {
        const closedBeforeReading = closed;
        const run = await this.read();
        onProgress?.(run);
        if (closedBeforeReading) return settled(closedBeforeReading, run);
        if (run && reached(run)) return run;
        if (poll % POLLS_PER_HEALTH_CHECK === 0 && (await backend.revive())) {
          // If its database went with it, this starts the workflow again on the run directory.
          workflows = await backend.send(this.task, { attaching: true });
        }
        if (!watching) {
          watching = true;
          workflows.closed(this.task.taskId, done.signal).then(
            (how) => (closed = how),
            () => (watching = false),
          );
        }
        await sleep(POLL_MS, undefined, { signal });
      }
    } finally {
      done.abort();
    }
  }

  private async read(): Promise<RunSnapshot | undefined> {
    const current = await new TaskDir(this.task.taskDir).currentRun();
    if (!current || (this.live?.replacesRun && current.path === this.before?.dir)) return undefined;
    if (this.dir?.path !== current.path) this.dir = current;
    return snapshotOf(this.dir);
  }
}

function settled(closed: Closed, run: RunSnapshot | undefined): RunSnapshot {
  if ("outcome" in closed && "refused" in closed.outcome) throw new InputError(closed.outcome.refused);
  if (run?.result) return run;
  const cause = "failure" in closed ? closed.failure : "it closed just as the command reached it";
  throw new Error(`The story's workflow ended without a result: ${cause}. The same command continues the run.`);
}
