import { blocksByFindings } from "../../config/rules/check-names.js";
import { CODER } from "../../engines/rules/agents.js";
import { formatUsd, plural } from "../../lib/text.js";
import { formatList, listBlockingFindings, listRedChecks } from "./blockers.js";
import type { Ending } from "./endings.js";
import { findUnreadGuidance } from "./guidance.js";
import { getBehaviour } from "./kinds/index.js";
import { computeCost, findHandoff, getGate, getHead, isDelivered, type RunRecord } from "./record.js";
import { skipsReview } from "./skipped-reviews.js";
import {
  checkChurn,
  checkDisputes,
  checkNeedsDecision,
  checkStall,
  findResumedRound,
  type StopRule,
} from "./stop-rules.js";

/** `candidate` means that the round would be approved: run the checks of the candidate stage, then judge it again. */
export type Verdict = { status: "continue" } | { status: "candidate" } | Ending;

/** Judges a finished round from its recorded steps. A missing check result or review blocks approval. */
export function judge(run: RunRecord, round: number): Verdict {
  const blockers = listBlockers(run, round);
  const pending = getGate(run, round).some(({ check, result }) => check.stage === "candidate" && !result);
  // A run with no coder has only one round, so every check runs in it.
  if (!run.plan.coder) {
    if (pending) return { status: "candidate" };
    return blockers.length > 0
      ? { status: "blocked", summary: `Held up by ${formatList(blockers)}.` }
      : { status: "approved", summary: "Nothing blocks." };
  }
  if (blockers.length === 0) {
    // If the coder has not seen some guidance yet, it gets another round, provided that the limits allow one.
    const canRunAnotherRound = !checkRoundLimit(run, round) && !findCeilingEnding(run) && !isDelivered(run);
    if (canRunAnotherRound && findUnreadGuidance(run, CODER).length > 0) return { status: "continue" };
    if (getBehaviour(run.plan).isSingleTurn)
      return { status: "approved", summary: "The turn is over. Nobody has reviewed it." };
    return pending ? { status: "candidate" } : { status: "approved", summary: `Approved in round ${round}.` };
  }
  const rules = round > findResumedRound(run) ? STOP_RULES : [findCeilingEnding];
  for (const rule of rules) {
    const ending = rule(run, round);
    if (ending) return { ...ending, summary: `${ending.summary} Still blocking: ${formatList(blockers)}.` };
  }
  return { status: "continue" };
}

/** Names everything that keeps a round from being approved. */
function listBlockers(run: RunRecord, round: number): string[] {
  const { panel, base } = run.plan;
  const required = getGate(run, round).filter(({ check }) => check.required);
  const unreviewed = panel.filter(({ role }) => !findHandoff(run, role, round) && !skipsReview(run, role, round));
  return [
    ...(getHead(run, round) === base.sha && !getBehaviour(run.plan).isSingleTurn ? ["no change was made"] : []),
    ...listRedChecks(run, round).map((name) => `the ${name} check`),
    ...required
      .filter(({ check, result }) => check.stage !== "candidate" && !result)
      .map(({ check }) => `the ${check.name} check has not run`),
    ...unreviewed.map(({ role }) => `${role} has not reviewed`),
    // Other checks' findings are already listed through their checks.
    ...listBlockingFindings(run, round).flatMap(({ id, gate }) => (!gate || blocksByFindings(gate.check) ? id : [])),
  ];
}

/** A stop rule that is also checked before each turn. */
export function findCeilingEnding(run: RunRecord): Ending | undefined {
  return checkCeiling(run, computeCost(run).usd);
}

export function checkCeiling(run: RunRecord, usd: number): Ending | undefined {
  const { maxCostUsd } = run.plan.settings;
  return maxCostUsd !== null && usd >= maxCostUsd
    ? { status: "cost_exceeded", summary: `Spent ${formatUsd(usd)} of a ceiling of ${formatUsd(maxCostUsd)}.` }
    : undefined;
}

const checkRoundLimit: StopRule = (run, round) => {
  if (round < run.plan.settings.maxRounds) return undefined;
  const rounds = getBehaviour(run.plan).prJob?.intake
    ? `the first review and ${plural(round - 1, "round")}`
    : plural(round, "round");
  return { status: "max_rounds", summary: `Not approved after ${rounds}.` };
};

/** The first rule that applies stops the run. */
const STOP_RULES: readonly StopRule[] = [
  checkNeedsDecision,
  checkDisputes,
  checkStall,
  checkChurn,
  findCeilingEnding,
  checkRoundLimit,
];
