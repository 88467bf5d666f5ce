// No imports: the workflow bundle includes this file.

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
  // Only of a PR's runs: a review or a merge-gate that something blocks, and a converge that had nothing to commit.
  // A brief review that stands alone ends unchanged too.
  "blocked",
  "unchanged",
] as const;
export type DevelopStatus = (typeof DEVELOP_STATUSES)[number];

/** Why the loop stopped. The summary is in our words: it names findings and never quotes them. */
export interface Ending {
  status: DevelopStatus;
  summary: string;
  /** The role whose turn failed. */
  role?: string | undefined;
  /** The class of that failure. */
  failure?: string | undefined;
  /** When an interrupted run goes on by itself. */
  resumeAfter?: string | undefined;
  /** When the operator asked for the pause that interrupted it. */
  pausedAt?: string | undefined;
}

/** The stops that judge the work, as against those that befall it. */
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

/** In characters, for an answer and for guidance. */
export const MAX_GUIDANCE = 20_000;

/** A command as a workflow got it, from a signal or an Update. Anyone may have sent it, so its argument may be anything. */
export interface Signal {
  id: string;
  name: SignalName;
  argument?: unknown;
  /** When it came, in epoch milliseconds. */
  at?: number | undefined;
  /** The workflow's own, at `resumeAfter`. */
  automatic?: boolean | undefined;
}

export const EXIT = { succeeded: 0, failed: 1, badInput: 20, interrupted: 30 } as const;

export const CANCELLED = "Cancelled by the operator.";
