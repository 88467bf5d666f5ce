import type { Agent } from "../../engines/rules/agents.js";
import { clip, oneLine } from "../../lib/text.js";
import type { Ending } from "./endings.js";
import { getBehaviour } from "./kinds/index.js";
import { currentStop, getEpoch, getPhase, isPaused, listSteps, type RunRecord } from "./record.js";
import type { Span, StepOf } from "./steps.js";

const MINUTE_MS = 60_000;
/** Providers' clocks and ours differ. */
const AFTER_RESET_MS = 30_000;
const UNKNOWN_RESET_MS = 60 * MINUTE_MS;
const REDISPATCHES = 3;

type Turn = StepOf<"turn">;

export function isLimited({ outcome }: Turn): boolean {
  return outcome.kind === "failed" && outcome.failure === "usage_limited";
}

/** When a tool that a try found limited is worth trying again, and whether that is the provider's word. */
function limitEnds(run: RunRecord, turn: Turn): { until: number; told: boolean } {
  const { retryDelayScale, pausePollMinutes } = run.plan.settings;
  const at = Date.parse(turn.at);
  const getResetTime = ({ outcome }: Turn) =>
    outcome.kind === "failed" ? Date.parse(outcome.resetsAt ?? "") : Number.NaN;
  const until = getResetTime(turn) + AFTER_RESET_MS * retryDelayScale;
  // A reset that has passed is believed once.
  const late = listSteps(run, "turn").filter(
    (other) => other.role === turn.role && other.tool === turn.tool && getResetTime(other) <= Date.parse(other.at),
  );
  const wasLateBefore = late.includes(turn) && late.some((other) => other.at < turn.at && other.round === turn.round);
  return Number.isNaN(until) || wasLateBefore
    ? { until: at + pausePollMinutes * MINUTE_MS, told: false }
    : { until, told: true };
}

/** What a limit means for a role now: a seat that is free, or the time until the first one is. */
export type Relief = { told: boolean } & ({ agent: Agent; waited: Span | null } | { wait: Span });

/** `tries` are the role's in this round since the operator's last decision, and the last of them hit a limit. */
export function reliefFrom(run: RunRecord, agents: readonly Agent[], tries: readonly Turn[], now: number): Relief {
  const last = tries.at(-1) as Turn;
  const from = Date.parse(last.at);
  const options = agents.map((agent) => {
    const tried = tries.findLast(({ tool }) => tool === agent.tool);
    const { until, told } = tried && isLimited(tried) ? limitEnds(run, tried) : { until: from, told: true };
    return { seat: agent, until: Math.max(from, until), told };
  });
  const { seat: agent, until, told } = options.reduce((best, option) => (option.until < best.until ? option : best));
  const cutShort = listSteps(run, "order").some(({ signal, at }) => signal === "resume" && at > last.at);
  if (until > now && !cutShort) return { wait: { from, to: until }, told };
  return { agent, told, waited: until > from ? { from, to: Math.min(until, now) } : null };
}

/** Milliseconds left of the pause budget, with these waits too. Waits that overlap count once; a decision renews it. */
export function pauseBudgetLeft(run: RunRecord, ...more: Span[]): number {
  const epoch = getEpoch(run);
  const waits = listSteps(run, "turn").flatMap((turn) => (turn.epoch === epoch && turn.waited) || []);
  let [spent, counted] = [0, 0];
  for (const { from, to } of [...waits, ...more].sort((a, b) => a.from - b.from)) {
    spent += Math.max(0, to - Math.max(from, counted));
    counted = Math.max(counted, to);
  }
  return run.plan.settings.maxPauseMinutes * MINUTE_MS - spent;
}

/** The end of a run whose wait would overrun the pause budget. */
export function interruption(run: RunRecord, who: string, turn: Turn, wait: Span, told: boolean): Ending {
  const said = turn.outcome.kind === "failed" ? clip(oneLine(turn.outcome.message), 400).replace(/\.$/, "") : "";
  const ending = { status: "interrupted", role: turn.role, failure: "usage_limited" } as const;
  const cause = `${who} hit a usage limit that outlasts the pause budget: ${said}.`;
  if (fruitlessRedispatches(run) >= REDISPATCHES) {
    return { ...ending, summary: `${cause} ${REDISPATCHES} re-dispatches got no further. Resume when it has reset.` };
  }
  const unknown = wait.from + UNKNOWN_RESET_MS * run.plan.settings.retryDelayScale;
  const resumeAfter = new Date(told ? wait.to : unknown).toISOString();
  return {
    ...ending,
    resumeAfter,
    summary: `${cause} The run ${getBehaviour(run.plan).redispatches ? "goes on by itself" : "can go on"} at ${resumeAfter}.`,
  };
}

/** Re-dispatches since a turn was last finished, or the operator last decided. */
function fruitlessRedispatches(run: RunRecord): number {
  const progressed = Math.max(
    0,
    ...listSteps(run, "turn").map((turn) => (turn.outcome.kind === "done" ? turn.epoch : 0)),
  );
  const since = listSteps(run, "decision").slice(progressed);
  return since.length - 1 - since.findLastIndex(({ automatic }) => !automatic);
}

/** When a stopped run goes on by itself; null if it waits for the operator alone. */
export function redispatchAt(run: RunRecord): string | null {
  if (!getBehaviour(run.plan).redispatches || getPhase(run) !== "waiting" || isPaused(run)) return null;
  return currentStop(run)?.resumeAfter ?? null;
}
