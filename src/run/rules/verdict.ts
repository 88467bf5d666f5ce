import { isGreen } from "../../checks/rules/checks.js";
import { CODER } from "../../engines/rules/agents.js";
import { formatUsd, plural } from "../../lib/text.js";
import { type Ending, VERDICTS } from "./endings.js";
import { findUnreadGuidance, listGuidance } from "./guidance.js";
import { getBehaviour } from "./kinds/index.js";
import { awaitsDecision, blockingFindings, type Finding, isIntegrity, type Ledger, openFindings } from "./ledger.js";
import {
  computeCost,
  findHandoff,
  gateAt,
  headAt,
  isDelivered,
  lastTurnBefore,
  ledgerAt,
  listSteps,
  listTurns,
  type RunRecord,
} from "./record.js";

/** `candidate` means that the round would be approved: run the checks of the candidate stage, then judge it again. */
export type Verdict = { status: "continue" } | { status: "candidate" } | Ending;

const STALLED_ROUNDS = 2;

/** Judges a finished round from its recorded steps. A missing check result or review blocks approval. */
export function judge(run: RunRecord, round: number): Verdict {
  const blockers = listBlockers(run, round);
  const pending = gateAt(run, round).some(({ check, result }) => check.stage === "candidate" && !result);
  // A run with no coder has only one round, so every check runs in it.
  if (!run.plan.coder) {
    if (pending) return { status: "candidate" };
    return blockers.length > 0
      ? { status: "blocked", summary: `Held up by ${formatList(blockers)}.` }
      : { status: "approved", summary: "Nothing blocks." };
  }
  if (blockers.length === 0) {
    // If the coder has not seen some guidance yet, it gets another round, provided that the limits allow one.
    const canRunAnotherRound = !checkRoundLimit(run, round) && !overCeiling(run) && !isDelivered(run);
    if (canRunAnotherRound && findUnreadGuidance(run, CODER).length > 0) return { status: "continue" };
    if (getBehaviour(run.plan).isSingleTurn)
      return { status: "approved", summary: "The turn is over. Nobody has reviewed it." };
    return pending ? { status: "candidate" } : { status: "approved", summary: `Approved in round ${round}.` };
  }
  const rules = round > findResumedRound(run) ? STOP_RULES : [overCeiling];
  for (const rule of rules) {
    const ending = rule(run, round);
    if (ending) return { ...ending, summary: `${ending.summary} Still blocking: ${formatList(blockers)}.` };
  }
  return { status: "continue" };
}

/** Names everything that keeps a round from being approved. */
function listBlockers(run: RunRecord, round: number): string[] {
  const { panel, base } = run.plan;
  const required = gateAt(run, round).filter(({ check }) => check.required);
  const unreviewed = panel.filter(({ role }) => !findHandoff(run, role, round) && !skipsReview(run, role, round));
  return [
    ...(headAt(run, round) === base.sha && !getBehaviour(run.plan).isSingleTurn ? ["no change was made"] : []),
    ...listRedChecks(run, round).map((name) => `the ${name} check`),
    ...required
      .filter(({ check, result }) => check.stage !== "candidate" && !result)
      .map(({ check }) => `the ${check.name} check has not run`),
    ...unreviewed.map(({ role }) => `${role} has not reviewed`),
    // Gate findings other than `integrity` are already listed through their checks.
    ...listBlockingFindings(run, round).flatMap((finding) => (!finding.gate || isIntegrity(finding) ? finding.id : [])),
  ];
}

/**
 * The required checks that ran and are not green. `integrity` is left out, because it blocks through its findings, which
 * a reviewer can accept. The `early` checks are those that run before the panel.
 */
function listRedChecks(run: RunRecord, round: number, which: "all" | "early" = "all"): string[] {
  return gateAt(run, round)
    .filter(({ check }) => which === "all" || check.stage !== "candidate")
    .filter(({ check, result }) => check.required && check.name !== "integrity" && result && !isGreen(result.outcome))
    .map(({ check }) => check.name);
}

/** Whether a reviewer has no turn in a round. */
export function skipsReview(run: RunRecord, role: string, round: number): boolean {
  return skipsPanel(run, round) || isLastReviewValid(run, role, round);
}

/**
 * Avoids paying for the same review twice. A review stays valid until the commit changes, the operator gives guidance,
 * or something changes about an open finding that this reviewer judges: the coder's answer, or the checks.
 */
function isLastReviewValid(run: RunRecord, role: string, round: number): boolean {
  const last = lastTurnBefore(run, role, round);
  if (last === 0 || listTurns(run, role, round).length > 0 || headAt(run, last) !== headAt(run, round)) return false;
  const guidanceSeen = listTurns(run, role, last).at(-1)?.heard ?? 0;
  const newGuidance = listGuidance(run).slice(guidanceSeen);
  if (newGuidance.some((guidance) => guidance.round <= round)) return false;

  const listAnswers = (ledger: Ledger) =>
    openFindings(ledger)
      .filter((finding) => finding.reviewer === role || isIntegrity(finding))
      .map(({ id, response }) => [id, response?.text, response?.disputed]);
  const answersThen = listAnswers(ledgerAt(run, last));
  const answersNow = listAnswers(ledgerAt(run, round, { beforeReviews: true }));
  if (JSON.stringify(answersThen) !== JSON.stringify(answersNow)) return false;
  if (answersNow.length === 0) return true;
  return String(listRedChecks(run, last, "early")) === String(listRedChecks(run, round, "early"));
}

function skipsPanel(run: RunRecord, round: number): boolean {
  return !run.plan.settings.reviewOnRed && listRedChecks(run, round, "early").length > 0;
}

/** The last round whose verdict the operator overruled by resuming, or 0. The stop rules count rounds from there. */
function findResumedRound(run: RunRecord): number {
  const resumed = new Set(
    listSteps(run, "decision").flatMap(({ choice, number }) => (choice === "resume" ? number : [])),
  );
  // `cost_exceeded` does not count, because the ceiling can stop a round before it has been judged.
  const overruled = listSteps(run, "stop").findLast(
    ({ status, number }) => VERDICTS.includes(status) && status !== "cost_exceeded" && resumed.has(number),
  );
  return overruled?.round ?? 0;
}

function listBlockingFindings(run: RunRecord, round: number): Finding[] {
  return blockingFindings(ledgerAt(run, round), run.plan.panel);
}

function formatList(names: readonly string[]): string {
  return `${names.slice(0, 10).join(", ")}${names.length > 10 ? ", and more" : ""}`;
}

const formatIds = (findings: readonly Finding[]) => formatList(findings.map(({ id }) => id));

type HasReview = (run: RunRecord, role: string, round: number) => boolean;

const hasReviewed: HasReview = (run, role, round) => Boolean(findHandoff(run, role, round));

/** Whether the reviewer reviewed in the round, or skipped it because its last review was still valid. */
const hasUpheld: HasReview = (run, role, round) =>
  hasReviewed(run, role, round) || (!skipsPanel(run, round) && isLastReviewValid(run, role, round));

/** The rounds, up to this one, in which the panel reviewed. */
function listReviewedRounds(run: RunRecord, round: number, hasReview = hasReviewed): number[] {
  const rounds = Array.from({ length: round }, (_, index) => index + 1);
  return rounds.filter((each) => run.plan.panel.some(({ role }) => hasReview(run, role, each)));
}

type StopRule = (run: RunRecord, round: number) => Ending | undefined;

const checkNeedsDecision: StopRule = (run, round) => {
  const blocking = listBlockingFindings(run, round);
  // A question asked while the panel was skipped is put to the reviewers at their next review.
  const reviewed = listReviewedRounds(run, round);
  const since = reviewed.at(-1) === round ? Math.max(reviewed.at(-2) ?? 0, findResumedRound(run)) : round;
  const asked = blocking.filter((finding) => awaitsDecision(finding) && (finding.decision?.round ?? 0) > since);
  if (asked.length > 0)
    return { status: "needs_decision", summary: `The coder needs a decision on ${formatIds(asked)}.` };
  // With no reviewer to accept a weakened check, the coder has one round to undo the weakening.
  const weakenings = blocking.filter(
    (finding) => isIntegrity(finding) && (finding.raisedIn < round || round >= run.plan.settings.maxRounds),
  );
  if (run.plan.panel.length > 0 || weakenings.length === 0) return undefined;
  return {
    status: "needs_decision",
    summary: `The change weakens its checks (${formatIds(weakenings)}), and there is no reviewer to accept that.`,
  };
};

const checkDisputes: StopRule = (run, round) => {
  const reviewed = listReviewedRounds(run, round, hasUpheld).filter((each) => each > findResumedRound(run));
  const stuck = listBlockingFindings(run, round).filter(
    ({ disputedIn }) => disputedIn !== null && reviewed.filter((each) => each >= disputedIn).length >= 2,
  );
  if (stuck.length === 0) return undefined;
  return {
    status: "disputed",
    summary: `The coder disputes ${formatIds(stuck)}, and two reviews have upheld that finding.`,
  };
};

const checkStall: StopRule = (run, round) => {
  const hasCommit = (each: number) =>
    listSteps(run, "commit").some((commit) => commit.round === each && commit.by === "coder" && commit.changed);
  function describeBlockers(each: number): string {
    const red = new Set(listRedChecks(run, each));
    const failures = gateAt(run, each).flatMap(({ check, result }) =>
      red.has(check.name) ? [check.name, result?.outcome, result?.signature] : [],
    );
    return JSON.stringify([listBlockingFindings(run, each).map(({ id, status }) => [id, status]), failures]);
  }
  function madeNoProgress(each: number): boolean {
    if (each <= Math.max(1, findResumedRound(run))) return false;
    return !hasCommit(each) || describeBlockers(each) === describeBlockers(each - 1);
  }
  const rounds = Array.from({ length: STALLED_ROUNDS }, (_, index) => round - index);
  if (!rounds.every(madeNoProgress)) return undefined;
  return {
    status: "stalled",
    summary: "Two rounds in a row made no commit, or left the findings and the failing checks as they were.",
  };
};

const checkChurn: StopRule = (run, round) => {
  const { churnRounds } = run.plan.settings;
  const reReviews = listReviewedRounds(run, round)
    .slice(1)
    .filter((each) => each > findResumedRound(run))
    .slice(-churnRounds);
  function areAllBlockersNew(each: number): boolean {
    const raised = listBlockingFindings(run, each).filter(({ gate }) => !gate);
    return raised.length > 0 && raised.every(({ raisedIn }) => raisedIn === each);
  }
  if (
    churnRounds === 0 ||
    reReviews.length < churnRounds ||
    reReviews.at(-1) !== round ||
    !reReviews.every(areAllBlockersNew)
  )
    return undefined;
  return {
    status: "stalled",
    summary: `The review is churning: ${plural(churnRounds, "re-review")} in a row closed the old findings and blocked only on new ones.`,
  };
};

/** A stop rule that is also checked before each turn. */
export function overCeiling(run: RunRecord): Ending | undefined {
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
  overCeiling,
  checkRoundLimit,
];
