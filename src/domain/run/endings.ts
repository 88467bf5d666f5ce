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
] as const;
export type DevelopStatus = (typeof DEVELOP_STATUSES)[number];

/** Why the loop stopped. The summary is in our words: it names findings and never quotes them. */
export interface Ending {
  status: DevelopStatus;
  summary: string;
  /** The role whose turn failed. */
  role?: string | undefined;
}

/** The operator's answers to a stopped run. Each is also the name of a signal. */
export const DECISIONS = ["deliver", "resume", "redevelop", "abandon"] as const;
export type Decision = (typeof DECISIONS)[number];

export const EXIT = { succeeded: 0, failed: 1, badInput: 20, interrupted: 30 } as const;
