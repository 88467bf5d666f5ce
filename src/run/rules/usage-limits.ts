import type { Agent } from "../../engines/rules/agents.js";
import { clip, toOneLine } from "../../lib/text.js";
import type { Ending } from "./endings.js";
import { getBehaviour } from "./kinds/index.js";
import { findCurrentStop, getEpoch, getPhase, isPaused, listSteps, type RunRecord } from "./record.js";
import type { Span, StepOf } from "./steps.js";

const MINUTE_MS = 60_000;
/** A margin after a reset, because a provider's clock may differ from ours. */
const AFTER_RESET_MS = 30_000;
const UNKNOWN_RESET_MS = 60 * MINUTE_MS;
const MAX_REDISPATCHES = 3;

type Turn = StepOf<"turn">;

export function isLimited({ outcome }: Turn): boolean {
  return outcome.kind === "failed" && outcome.failure === "usage_limited";
}

/** When to try a limited tool again. `isResetKnown` is false if the provider gave no usable reset time. */
function findLimitEnd(run: RunRecord, turn: Turn): { until: number; isResetKnown: boolean } {
  const { retryDelayScale, pausePollMinutes } = run.plan.settings;
  const at = Date.parse(turn.at);
  const getResetTime = ({ outcome }: Turn) =>
    outcome.kind === "failed" ? Date.parse(outcome.resetsAt ?? "") : Number.NaN;
  const until = getResetTime(turn) + AFTER_RESET_MS * retryDelayScale;
  // A reset time that is already in the past is trusted only once in a round.
  const late = listSteps(run, "turn").filter(
    (other) => other.role === turn.role && other.tool === turn.tool && getResetTime(other) <= Date.parse(other.at),
  );
  const wasLateBefore = late.includes(turn) && late.some((other) => other.at < turn.at && other.round === turn.round);
  return Number.isNaN(until) || wasLateBefore
    ? { until: at + pausePollMinutes * MINUTE_MS, isResetKnown: false }
    : { until, isResetKnown: true };
}

/** How a role continues after a usage limit: with an agent that is available now, or by waiting until one is. */
type AfterLimit = { isResetKnown: boolean } & ({ agent: Agent; waited: Span | null } | { wait: Span });

/**
 * `tries` are the role's tries in this round since the operator's last decision. The last of them hit a usage limit.
 */
export function planAfterLimit(
  run: RunRecord,
  agents: readonly Agent[],
  tries: readonly Turn[],
  now: number,
): AfterLimit {
  const last = tries.at(-1) as Turn;
  const from = Date.parse(last.at);
  const options = agents.map((agent) => {
    const tried = tries.findLast(({ tool }) => tool === agent.tool);
    const { until, isResetKnown } =
      tried && isLimited(tried) ? findLimitEnd(run, tried) : { until: from, isResetKnown: true };
    return { agent, until: Math.max(from, until), isResetKnown };
  });
  const { agent, until, isResetKnown } = options.reduce((best, option) => (option.until < best.until ? option : best));
  const wasResumed = listSteps(run, "order").some(({ signal, at }) => signal === "resume" && at > last.at);
  if (until > now && !wasResumed) return { wait: { from, to: until }, isResetKnown };
  return { agent, isResetKnown, waited: until > from ? { from, to: Math.min(until, now) } : null };
}

/**
 * The milliseconds left of the pause budget, after the recorded waits and `more`. Overlapping waits count once, and an
 * operator's decision renews the budget.
 */
export function getPauseBudgetLeft(run: RunRecord, ...more: Span[]): number {
  const epoch = getEpoch(run);
  const waits = listSteps(run, "turn")
    .filter((turn) => turn.epoch === epoch)
    .flatMap((turn) => turn.waited ?? []);
  let spent = 0;
  let countedUntil = 0;
  for (const { from, to } of [...waits, ...more].sort((a, b) => a.from - b.from)) {
    spent += Math.max(0, to - Math.max(from, countedUntil));
    countedUntil = Math.max(countedUntil, to);
  }
  return run.plan.settings.maxPauseMinutes * MINUTE_MS - spent;
}

/** The ending of a run whose wait would exceed the pause budget. */
export function buildLimitEnding(run: RunRecord, who: string, turn: Turn, wait: Span, isResetKnown: boolean): Ending {
  const message = turn.outcome.kind === "failed" ? clip(toOneLine(turn.outcome.message), 400).replace(/\.$/, "") : "";
  const ending = { status: "interrupted", role: turn.role, failure: "usage_limited" } as const;
  const cause = `${who} hit a usage limit that outlasts the pause budget: ${message}.`;
  if (countFailedRedispatches(run) >= MAX_REDISPATCHES) {
    return {
      ...ending,
      summary: `${cause} ${MAX_REDISPATCHES} re-dispatches got no further. Resume when it has reset.`,
    };
  }
  const guessedReset = wait.from + UNKNOWN_RESET_MS * run.plan.settings.retryDelayScale;
  const resumeAfter = new Date(isResetKnown ? wait.to : guessedReset).toISOString();
  return {
    ...ending,
    resumeAfter,
    summary: `${cause} The run ${getBehaviour(run.plan).redispatches ? "goes on by itself" : "can go on"} at ${resumeAfter}.`,
  };
}

/** Counts the automatic resumes since a turn last finished, or since the operator's last decision. */
function countFailedRedispatches(run: RunRecord): number {
  const lastProgressEpoch = Math.max(
    0,
    ...listSteps(run, "turn").map((turn) => (turn.outcome.kind === "done" ? turn.epoch : 0)),
  );
  const since = listSteps(run, "decision").slice(lastProgressEpoch);
  return since.length - 1 - since.findLastIndex(({ automatic }) => !automatic);
}

/** When a stopped run resumes automatically. Null if only the operator can resume it. */
export function findRedispatchTime(run: RunRecord): string | null {
  if (!getBehaviour(run.plan).redispatches || getPhase(run) !== "waiting" || isPaused(run)) return null;
  return findCurrentStop(run)?.resumeAfter ?? null;
}
