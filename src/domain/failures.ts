import type { DevelopStatus } from "./run/endings.js";

export const FAILURE_CLASSES = [
  "usage_limited",
  "auth_failed",
  "misconfigured",
  "transient_infra",
  "oom_or_spawn",
  "session_lost",
  "keeper_lost",
  "over_budget",
  "timeout",
  "agent_error",
] as const;
export type FailureClass = (typeof FAILURE_CLASSES)[number];

interface Reaction {
  /** Seconds before each retry; its length is the number of retries. */
  delays: readonly number[];
  /** How the run ends when they are used up. */
  status: DevelopStatus;
  /** What the operator should do then. */
  action: string;
}

export const REACTIONS: Record<FailureClass, Reaction> = {
  usage_limited: { delays: [], status: "interrupted", action: "Run the same command again when the limit has reset." },
  auth_failed: {
    delays: [20],
    status: "infra_failed",
    action: "Fix the key or log in again, then run the same command.",
  },
  misconfigured: {
    delays: [],
    status: "infra_failed",
    action: "For a wrong model, redevelop with the right one. For spent credit, add some and run the same command.",
  },
  transient_infra: {
    delays: [30, 120],
    status: "infra_failed",
    action: "Check the network and the provider's status, then run the same command.",
  },
  oom_or_spawn: {
    delays: [10],
    status: "infra_failed",
    action: "Check the sandbox and the host's free memory, then run the same command.",
  },
  session_lost: {
    delays: [0],
    status: "failed",
    action: "The turn does not fit the model's context. Split the story.",
  },
  keeper_lost: {
    delays: [0, 0, 0, 0, 0],
    status: "infra_failed",
    action: "Find what kills processes on this host, then run the same command.",
  },
  // A turn is given a share of what the ceiling leaves. The ceiling itself is tested before each retry.
  over_budget: {
    delays: [0, 0, 0, 0, 0],
    status: "cost_exceeded",
    action: "What is left of the ceiling does not cover it.",
  },
  timeout: { delays: [], status: "failed", action: "Resume to give it another turn." },
  agent_error: { delays: [], status: "failed", action: "Read the turn's log, then resume." },
};

/** First match wins. A plain 429 can say "not your usage limit", so a limit is known by its full wording. */
const WORDINGS: readonly (readonly [FailureClass, RegExp])[] = [
  ["over_budget", /Reached maximum budget/],
  ["usage_limited", /You['’]ve hit your [\w -]*limit|usage limit reached|limit will reset/i],
  [
    "misconfigured",
    /credit balance is too low|quota exceeded|spend(?:ing)? (?:cap|limit)|specified API usage limits|issue with the selected model|model.{0,80}(?:does not exist|not found|not supported)/i,
  ],
  ["session_lost", /prompt is too long|ran out of room|context window|no conversation found|no rollout found/i],
  ["auth_failed", /\b40[13]\b|invalid api key|not logged in|failed to authenticate|missing environment variable/i],
  [
    "transient_infra",
    /\b(?:429|5\d\d)\b|overloaded|at capacity|high demand|temporarily limiting|connection (?:refused|dropped|failed|error)|stream disconnected|timed out|ECONN/i,
  ],
];

const KILLED = 137;
const CANNOT_START = [125, 126, 127];

export function classify(exitCode: number | null, message: string): FailureClass {
  if (exitCode === null || exitCode === KILLED || CANNOT_START.includes(exitCode)) return "oom_or_spawn";
  return WORDINGS.find(([, pattern]) => pattern.test(message))?.[0] ?? "agent_error";
}

/** Seconds to wait before trying again after the last of these failures, or undefined to give up. Counts are per class. */
export function retryDelay(failures: readonly FailureClass[]): number | undefined {
  const last = failures.at(-1);
  return last && REACTIONS[last].delays[failures.filter((failure) => failure === last).length - 1];
}
