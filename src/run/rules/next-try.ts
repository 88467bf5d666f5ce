import { z } from "zod";
import { BRIEF_REVIEW } from "../../brief-review/rules/brief.js";
import { type Agent, agentSchema, CODER } from "../../engines/rules/agents.js";
import { FAILURE_CLASSES, REACTIONS } from "../../engines/rules/failures.js";
import { PLANNER } from "../../epics/split/rules/role.js";
import { JUDGE } from "../../evals/rules/matching.js";
import { clip, toOneLine } from "../../lib/text.js";
import { LIBRARIAN } from "../../memory/rules/material.js";
import { TRIAGE } from "../../pull-requests/rules/triage.js";
import type { Ending } from "./endings.js";
import { listGuidance } from "./guidance.js";
import { getBehaviour } from "./kinds/index.js";
import { listRoleAgents } from "./plan.js";
import { findPause, getEpoch, listTurns, type RunRecord } from "./record.js";
import { type Span, type StepOf, spanSchema } from "./steps.js";
import { buildLimitEnding, getPauseBudgetLeft, isLimited, planAfterLimit } from "./usage-limits.js";
import { findCeilingEnding } from "./verdict.js";

/** One attempt at a turn. It is stored with its sandbox job, so that any worker can record the result. */
export const trySchema = z.object({
  kind: z.literal("try"),
  number: z.int(),
  epoch: z.int(),
  agent: agentSchema,
  session: z.object({ id: z.string() }).nullable(),
  /** What was wrong with the handoff that this try corrects. */
  problems: z.array(z.string()),
  /** The failure that ended the previous try. */
  after: z.enum(FAILURE_CLASSES).nullable(),
  /** Copied to the turn's step, like `epoch` and `waited`. They are described in steps.ts. */
  heard: z.int(),
  waited: spanSchema.nullable(),
});
export type Try = z.infer<typeof trySchema>;

type NextTry =
  | Try
  | { kind: "done" }
  | { kind: "give up"; ending: Ending }
  /** The delay before a retry. */
  | { kind: "back off"; until: number; failure: string }
  /** The wait for a usage limit to reset. */
  | { kind: "wait"; until: number };

type Turn = StepOf<"turn">;

const MAX_PLANS = 4;

/** What messages call the roles that are not on the panel. */
const ROLE_NAMES = new Map([
  [CODER, "The coder"],
  [TRIAGE, "Triage"],
  [BRIEF_REVIEW, "The brief review"],
  [PLANNER, "The planner"],
  [LIBRARIAN, "The librarian"],
  [JUDGE, "The judge"],
]);

/**
 * Decides what a role's turn in a round does next. It counts only recorded tries, so a lost worker uses up no retry.
 */
export function decideNextTry(run: RunRecord, role: string, round: number, now: number): NextTry {
  const tries = listTurns(run, role, round);
  if (tries.at(-1)?.outcome.kind === "done") return { kind: "done" };
  const ending = findCeilingEnding(run) ?? findPause(run);
  if (ending) return { kind: "give up", ending };

  const recent = tries.filter(({ epoch }) => epoch === getEpoch(run));
  const last = recent.at(-1);
  const who = isReviewer(run, role) ? `The ${role} reviewer` : (ROLE_NAMES.get(role) ?? role);
  const invalid = recent.filter(({ outcome }) => outcome.kind === "invalid").length;
  // A plan's graph is checked only once its stories can be read, so a planner may need more than one correction.
  const isPlanner = getBehaviour(run.plan).endsAfter === "planning";
  if (isPlanner && invalid >= MAX_PLANS)
    return {
      kind: "give up",
      ending: { status: "failed", role, summary: `${who} wrote an invalid plan ${MAX_PLANS} times.` },
    };
  if (!isPlanner && invalid > 1) {
    const fault =
      role === CODER && !getBehaviour(run.plan).isSingleTurn
        ? "left files that cannot be committed"
        : "wrote an invalid handoff";
    return { kind: "give up", ending: { status: "failed", role, summary: `${who} ${fault} twice in round ${round}.` } };
  }
  if (last && isLimited(last)) {
    const afterLimit = planAfterLimit(run, listRoleAgents(run.plan, role), recent, now);
    // A wait that is already over, as after the worker was down, may exceed the budget, but only once.
    if ("agent" in afterLimit && (!afterLimit.waited || getPauseBudgetLeft(run) >= 0))
      return planTry(run, role, round, afterLimit);
    const wait = "wait" in afterLimit ? afterLimit.wait : (afterLimit.waited as Span);
    if ("wait" in afterLimit && getPauseBudgetLeft(run, wait) >= 0) return { kind: "wait", until: wait.to };
    return { kind: "give up", ending: buildLimitEnding(run, who, last, wait, afterLimit.isResetKnown) };
  }
  const reaction = last && reactToFailure(run, who, recent, last, now);
  return reaction ?? planTry(run, role, round);
}

/**
 * Retries are counted separately for each class of failure. A delay is measured from the failure, so a restart does not
 * lengthen it.
 */
function reactToFailure(run: RunRecord, who: string, recent: Turn[], last: Turn, now: number): NextTry | undefined {
  if (last.outcome.kind !== "failed" || last.outcome.failure === "usage_limited") return undefined;
  const { failure, message } = last.outcome;
  const { delays, status, action } = REACTIONS[failure];
  const sameFailures = recent.filter(({ outcome }) => "failure" in outcome && outcome.failure === failure);
  const delay = delays[sameFailures.length - 1];
  if (delay === undefined) {
    const cause = clip(toOneLine(message), 400).replace(/\.$/, "");
    const summary = `${who} (${last.tool}) failed with ${failure}: ${cause}. ${action.replaceAll("TOOL", last.tool)}`;
    return { kind: "give up", ending: { status, role: last.role, failure, summary } };
  }
  const until = Date.parse(last.at) + delay * 1000 * run.plan.settings.retryDelayScale;
  return delay > 0 && until > now ? { kind: "back off", until, failure } : undefined;
}

/** Plans the role's next try. Unless `afterLimit` names an agent, the role stays on the tool that has its session. */
export function planTry(
  run: RunRecord,
  role: string,
  round: number,
  afterLimit?: { agent: Agent; waited: Span | null },
): Try {
  const turns = listTurns(run, role);
  const tries = listTurns(run, role, round);
  const agents = listRoleAgents(run.plan, role);
  // After an operator's decision, the role does not stay on a fallback that has only ever failed.
  const lastTurn = turns.findLast(({ outcome, epoch }) => outcome.kind !== "failed" || epoch === getEpoch(run));
  const agent = afterLimit?.agent ?? agents.find(({ tool }) => tool === lastTurn?.tool) ?? agents[0];
  // A session is out of date once another tool has written a handoff in its role.
  const previous = turns.findLast(({ tool, outcome }) => tool === agent.tool || outcome.kind !== "failed");
  const session = previous?.tool === agent.tool ? previous : undefined;
  const invalid = tries.findLast(({ outcome }) => outcome.kind === "invalid");
  const last = tries.at(-1)?.outcome;
  return {
    kind: "try",
    number: tries.length + 1,
    epoch: getEpoch(run),
    agent,
    session: session?.sessionId ? { id: session.sessionId } : null,
    problems: invalid?.tool === agent.tool && invalid.outcome.kind === "invalid" ? invalid.outcome.problems : [],
    after: last?.kind === "failed" ? last.failure : null,
    heard: listGuidance(run).length,
    waited: afterLimit?.waited ?? null,
  };
}

function isReviewer({ plan }: RunRecord, role: string): boolean {
  return plan.panel.some((reviewer) => reviewer.role === role);
}
