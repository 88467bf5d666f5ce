import { CODER } from "../agents.js";
import { type FailureClass, REACTIONS, retryDelay } from "../failures.js";
import { clip, oneLine } from "../text.js";
import { overCeiling } from "../verdict.js";
import type { Ending } from "./endings.js";
import { costOf, handoffOf, type RunRecord, stepsOf, turnsOf } from "./record.js";
import type { Tokens } from "./steps.js";

export interface Try {
  kind: "try";
  number: number;
  epoch: number;
  /** Seconds to wait first, after a failure. */
  delay: number;
  /** Its share of what the cost ceiling leaves. */
  budgetUsd: number | null;
  session: { id: string; tokens: Tokens | null } | null;
  /** What was wrong with the handoff that this try corrects. */
  problems: string[];
  /** The failure that cut off the try before. */
  after: FailureClass | null;
}

export type NextTry = { kind: "done" } | { kind: "give up"; ending: Ending } | Try;

/** What a role's turn in a round needs next, from its recorded tries alone, so a lost worker uses no retry up. */
export function nextTry(run: RunRecord, role: string, round: number, { started = false } = {}): NextTry {
  const tries = turnsOf(run, role, round);
  const last = tries.at(-1)?.outcome;
  if (last?.kind === "done") return { kind: "done" };

  const ending = overCeiling(run);
  if (ending && !started) return { kind: "give up", ending };

  const epoch = stepsOf(run, "decision").length;
  const recent = tries.filter((turn) => turn.epoch === epoch).map((turn) => turn.outcome);
  const who = role === CODER ? "The coder" : `The ${role} reviewer`;
  let delay = 0;
  if (last?.kind === "failed" && recent.length > 0) {
    const wait = retryDelay(recent.flatMap((outcome) => (outcome.kind === "failed" ? outcome.failure : [])));
    if (wait === undefined) {
      const { status, action } = REACTIONS[last.failure];
      const cause = clip(oneLine(last.message), 400).replace(/\.$/, "");
      return {
        kind: "give up",
        ending: { status, role, summary: `${who} failed (${last.failure}): ${cause}. ${action}` },
      };
    }
    delay = wait * run.plan.settings.retryDelayScale;
  }
  if (recent.filter((outcome) => outcome.kind === "invalid").length > 1) {
    return {
      kind: "give up",
      ending: {
        status: "failed",
        role,
        summary: `${who} ${role === CODER ? "left files that git cannot commit" : "wrote an invalid handoff"} twice in round ${round}.`,
      },
    };
  }

  const previous = turnsOf(run, role).at(-1);
  const invalid = tries.map((turn) => turn.outcome).findLast((outcome) => outcome.kind === "invalid");
  return {
    kind: "try",
    number: tries.length + 1,
    epoch,
    delay,
    budgetUsd: budgetOf(run, role, round),
    session: previous?.sessionId ? { id: previous.sessionId, tokens: previous.sessionTokens } : null,
    problems: invalid?.problems ?? [],
    after: last?.kind === "failed" ? last.failure : null,
  };
}

function budgetOf(run: RunRecord, role: string, round: number): number | null {
  const { settings, panel } = run.plan;
  const sharing = role === CODER ? 1 : panel.filter((reviewer) => !handoffOf(run, reviewer.role, round)).length;
  return settings.maxCostUsd === null ? null : (settings.maxCostUsd - costOf(run).usd) / sharing;
}
