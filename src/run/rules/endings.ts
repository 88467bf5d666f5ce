// This file has no imports, because it is part of the workflow bundle.

export const DEVELOP_STATUSES = [
  "approved",
  "max_rounds",
  "stalled",
  "disputed",
  "needs_decision",
  "cost_exceeded",
  "failed",
  "infra_failed",
  "interrupted",
  "held_for_brief_review",
  // These two are for PR jobs. `blocked` is a review or a merge-gate that found a blocker, and `unchanged` is a
  // converge that had nothing to commit. The `brief-review` and `split` commands also end as `unchanged`.
  "blocked",
  "unchanged",
] as const;
export type DevelopStatus = (typeof DEVELOP_STATUSES)[number];

/** Why the loop stopped. The summary refers to findings by id, and never quotes an agent's text about them. */
export interface Ending {
  status: DevelopStatus;
  summary: string;
  /** The role whose turn failed. */
  role?: string | undefined;
  /** The class of that failure. */
  failure?: string | undefined;
  /** When an interrupted run resumes automatically. */
  resumeAfter?: string | undefined;
  /** When the operator asked for the pause that interrupted it. */
  pausedAt?: string | undefined;
}

/** The stops that judge the work, as opposed to those that a fault or the operator caused. */
export const VERDICTS: readonly DevelopStatus[] = [
  "max_rounds",
  "stalled",
  "disputed",
  "needs_decision",
  "cost_exceeded",
];

/** The operator's answers to a stopped run. Each is also the name of a signal. */
export const DECISIONS = ["deliver", "resume", "redevelop", "abandon"] as const;
export type Decision = (typeof DECISIONS)[number];

export const SIGNALS = [...DECISIONS, "pause", "steer"] as const;
export type SignalName = (typeof SIGNALS)[number];

/** The most characters that an answer or a piece of guidance may have. */
export const MAX_GUIDANCE = 20_000;

/** A command that a workflow received as a signal or an Update. Its argument has not been validated. */
export interface Signal {
  id: string;
  name: SignalName;
  argument?: unknown;
  /** When it arrived, in epoch milliseconds. */
  at?: number | undefined;
  /** Set when the workflow sent it to itself, because `resumeAfter` was reached. */
  automatic?: boolean | undefined;
}

export const EXIT = { succeeded: 0, failed: 1, badInput: 20, interrupted: 30 } as const;

export const CANCELLED = "Cancelled by the operator.";
