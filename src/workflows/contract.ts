// What clients, workflows and activities agree on. It holds ids, names, paths and verdicts, and never a story, a diff,
// a log, a handoff or a secret: all of it is stored in Temporal's history. So is what the operator signals.

import type { CheckStage } from "../checks/rules/checks.js";
import type { CheckName } from "../config/rules/check-names.js";
import type { EvalStatus } from "../evals/rules/report.js";
import type { Declined } from "../pull-requests/rules/job.js";
import type { Seen, WatchSettings } from "../pull-requests/rules/watch-decisions.js";
import type { DevelopStatus, Ending } from "../run/rules/endings.js";
import type { Phase } from "../run/rules/record.js";
import type { SyncState } from "../trackers/rules/sync-state.js";

export type WorkflowType = "story" | "pr" | "watch" | "mirror" | "dispatch" | "epic" | "evaluation" | "doctor";

export function toWorkflowId(taskId: string): string {
  return `story-${taskId}`;
}

/**
 * Each kind of work has a queue, so that none starves another. `setup` prepares runs, `remote` waits on forges and
 * trackers, and `control`, which takes the operator's signals, has only what is quick.
 */
export type QueueKind = "control" | "remote" | "setup" | "turns" | "checks";

/** `daemon` is served by the daemon alone, so that nothing is started while there is none. */
export function taskQueue(host: string, kind: QueueKind | "daemon"): string {
  return `story-develop.${host}.${kind}`;
}

export interface TaskRef {
  taskId: string;
  /** The story's directory on its host. */
  taskDir: string;
  host: string;
  /** The story has a tracker, and so a sync workflow. */
  mirrored?: boolean | undefined;
  /** The epic that the story is part of. */
  epicId?: string | undefined;
  /** The epic started it, and not a command. It then gets no new run while the epic is paused or cancelled. */
  isStartedByEpic?: boolean | undefined;
  /** It has just come from another host. */
  moved?: boolean | undefined;
}

/** What a workflow tells other machines about itself. `standing`, its status, is set once a worker has begun it. */
export interface Memo {
  task: TaskRef;
  title: string;
  /** The checkout on its host. */
  repo: string;
  /** Only a sync workflow has this. */
  source?: Pick<SyncState, "tracker" | "project" | "route"> | undefined;
  standing?: WorkflowStatus | undefined;
}

export interface WorkflowStatus {
  /** The phase or, at a stop that waits, its `develop_status`. */
  status: string;
  round: number;
  costUsd: number;
  /** Markdown. */
  doing: string;
  run: (Pick<RunCursor, "phase" | "branch" | "stops" | "ending" | "prUrl" | "redispatchAt"> & { runId: string }) | null;
  /** How many commands it has dealt with, and why it ignored the last, if it did. */
  heard: number;
  ignored: { name: string; reason: string } | null;
  at: number;
}

/** Asks a host to take a story over. `repo` is its checkout there, if its TOML does not say. */
export interface MoveRef {
  host: string;
  from: Pick<Memo, "task" | "title" | "repo" | "source">;
  repo?: string | undefined;
  /** The story has no run yet, so nothing is lost if there is no checkpoint. */
  isUnbegun: boolean;
}

/** The story as its new host has it, and the watcher that the old one had. */
export interface Moved extends Pick<Memo, "task" | "repo" | "source"> {
  oldWatch: string | null;
}

/** The workflow that keeps a story and its tracker in step. It has credentials of its own, since it outlives the story's. */
export function toSyncRef({ taskId, taskDir, host }: TaskRef): TaskRef {
  return { taskId: toSyncId(taskId), taskDir, host };
}

export function toSyncId(taskId: string): string {
  return `mirror-${taskId}`;
}

/** The signal that makes a sync workflow, an epic's or the daemon's poll immediately. */
export const WAKE = "wake";

/** The signal that tells a queued story's sync workflow that the daemon has a slot for it. */
export const ADMIT = "admit";

/** The types of the failures with which a workflow answers a command that was sent as an Update. */
export const COMMAND_FAILURES = {
  /** The command does not fit the run, and has changed nothing. The message says why. */
  ignored: "CommandIgnored",
  /** The workflow is closing, and has not applied the command. It can be sent again, to the next one. */
  closing: "WorkflowClosing",
} as const;

export interface JobRef extends TaskRef {
  /** The id of the request file that the job is to answer. Without one, the workflow only opens the task's current run. */
  ask?: string | undefined;
}

export interface RunRef extends TaskRef {
  runId: string;
}

/** Where a run stands, as its directory tells. The loop can be started from this alone. */
export interface RunCursor {
  run: RunRef;
  phase: Phase;
  /** The round to start at. Its finished steps answer from their files. */
  round: number;
  checks: { name: CheckName; stage: CheckStage }[];
  panel: string[];
  /** For a run on a PR: whether it starts with triage, and whether round 1 has no coder. */
  job: { triage: boolean; intake: boolean } | null;
  /** It starts with a brief review. */
  brief: boolean;
  /** It is the `split` command's run, which has only the planner's turn. */
  splits?: boolean;
  /** It has only the librarian's turn. */
  learns?: boolean;
  /** Its workflow closes where a story's would wait. */
  closes: boolean;
  /** It has delivered a PR that is to be watched. */
  watch: boolean;
  /** How often it has stopped, and how it last did. */
  stops: number;
  ending: Ending | null;
  /** When a stopped run goes on by itself. */
  redispatchAt: string | null;
  /** These four are only shown. */
  branch: string;
  costUsd: number;
  prUrl: string | null;
  deliveryError: string | null;
}

/** A turn is over, unless it has to wait for a usage limit or the host's ceiling, and be asked for again. */
export interface TurnProgress {
  costUsd: number;
  wait: { ms: number; until: string; reason?: "host_ceiling" } | null;
}

export interface DeliveryFailure {
  deliveryError: string;
  pushed: boolean;
  raced?: boolean | undefined;
  unanswered?: boolean | undefined;
}

/** The forge does not answer, and is worth waiting for. */
export interface DeliveryRetry {
  retryInMs: number;
}

/** The story could not start. The message names the fix. */
export interface Refusal {
  refused: string;
  /** The cause may pass by itself, as when a server did not answer. */
  passing?: boolean;
}

/** `gone`: the run's directory was deleted while the workflow waited. */
export type TaskOutcome =
  Refusal | Declined | { gone: true } | { runId: string; phase: Phase; status: DevelopStatus | null };

/** The type of an activity's failure whose first detail is the run's `Ending`. */
export const RUN_ENDED = "RunEnded";

/** What one look at a watched PR found. `waitMs` is the time until the next look. */
export type PrReading =
  /** With `idleMs`, the worker sends `wake` if anything changes within that time. */
  | { kind: "open"; seen: Seen; settings: WatchSettings; waitMs: number; idleMs?: number }
  /** A person's job on the PR is at work. */
  | { kind: "busy"; runId: string; waitMs: number }
  | { kind: "failed"; cause: string; waitMs: number }
  /** A PR that it builds on has been closed. */
  | { kind: "held"; detail: string; isOwn: boolean; waitMs: number }
  /** `successor` is the watcher to start for a PR that has taken its place. */
  | { kind: "over"; state: "merged" | "closed" | "stopped"; successor?: TaskRef };

/** What a story's sync workflow does next. It ends when there is no time to wait. */
export interface SyncAction {
  state: string;
  detail: string;
  /** Whether the tracker answered. */
  reached: boolean;
  ms: number | null;
  errand: Errand | null;
}

/** A workflow to start unless it is open. `order` is the command to send it. */
export interface Errand {
  workflow: "story" | "watch";
  task: TaskRef;
  title: string;
  order: { name: string; argument: object } | "cancel" | null;
}

/** What an epic's workflow does next. */
export interface EpicPass {
  errands: Errand[];
  /** Identifies every errand that is due, with those that earlier passes gave. The next pass leaves these out. */
  keys: string[];
  /** Every story has been delivered, and they have not been checked together yet. */
  isGateDue: boolean;
  state: string;
  detail: string;
  /** The time until the next pass. The workflow ends when there is none. */
  ms: number | null;
}

/** `continue` is what running the folder again does. */
export interface EpicCommand {
  id: string;
  name: "pause" | "resume" | "continue" | "cancel";
}

/** A story's parents conflict, and it can start once this job has resolved that. */
export interface ConflictToResolve {
  conflictJob: JobRef;
}

/** How the job that a story has run on its parents' conflict ended. */
export interface ConflictJobEnd {
  job: JobRef;
  outcome: TaskOutcome;
}

/** One piece of an eval's work. `taskDir` is the eval's. */
export interface SampleRef extends TaskRef {
  key: string;
  /** What the eval's ceiling leaves, if it has one. */
  leftUsd: number | null;
}

/** Why an eval takes no more samples. */
export type EvalEnd = { status: EvalStatus; detail: string | null } | Refusal;

/** The next of an eval's work, and where it stands. `spentUsd` has what unfinished samples have cost too. */
export interface EvalBatch {
  due: { key: string; spentUsd: number }[];
  done: number;
  total: number;
  spentUsd: number;
  maxCostUsd: number | null;
  concurrency: number;
}

/** `halt` ends the eval, because every other sample would fail in the same way. */
export interface SampleEnd {
  costUsd: number;
  halt: EvalEnd | null;
}

export interface DaemonActivities {
  /**
   * One pass over the trackers. `promised` and `admitted` are the queued stories that hold a slot, before and after it,
   * and `ms` is the time until the next pass.
   */
  dispatchPass(promised?: string[]): Promise<{ ms: number; detail: string; admitted?: string[] }>;
}
