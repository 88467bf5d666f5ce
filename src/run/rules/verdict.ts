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

/** `candidate` asks for the checks that run only on a would-be approval, and then for another verdict. */
export type Verdict = { status: "continue" } | { status: "candidate" } | Ending;

const STRIKES = 2;

/** Judges a finished round from its recorded steps. Whatever is not established blocks. */
export function judge(run: RunRecord, round: number): Verdict {
  const blockers = listBlockers(run, round);
  const pending = gateAt(run, round).some(({ check, result }) => check.stage === "candidate" && !result);
  // With no coder there is no other round, so every check runs in this one.
  if (!run.plan.coder) {
    if (pending) return { status: "candidate" };
    return blockers.length > 0
      ? { status: "blocked", summary: `Held up by ${listed(blockers)}.` }
      : { status: "approved", summary: "Nothing blocks." };
  }
  if (blockers.length === 0) {
    // Guidance that the coder has not had is worth a round, where the limits leave one.
    const hasRoom = !outOfRounds(run, round) && !overCeiling(run) && !isDelivered(run);
    if (hasRoom && findUnreadGuidance(run, CODER).length > 0) return { status: "continue" };
    if (getBehaviour(run.plan).isSingleTurn)
      return { status: "approved", summary: "The turn is over. Nobody has reviewed it." };
    return pending ? { status: "candidate" } : { status: "approved", summary: `Approved in round ${round}.` };
  }
  const rules = round > resumedAt(run) ? STOP_RULES : [overCeiling];
  for (const rule of rules) {
    const ending = rule(run, round);
    if (ending) return { ...ending, summary: `${ending.summary} Still blocking: ${listed(blockers)}.` };
  }
  return { status: "continue" };
}

/** Everything that stands between a round and approval, by name. */
export function listBlockers(run: RunRecord, round: number): string[] {
  const { panel, base } = run.plan;
  const required = gateAt(run, round).filter(({ check }) => check.required);
  const unreviewed = panel.filter(({ role }) => !findHandoff(run, role, round) && !skipsReview(run, role, round));
  return [
    ...(headAt(run, round) === base.sha && !getBehaviour(run.plan).isSingleTurn ? ["no change was made"] : []),
    ...redChecks(run, round).map((name) => `the ${name} check`),
    ...required
      .filter(({ check, result }) => check.stage !== "candidate" && !result)
      .map(({ check }) => `the ${check.name} check has not run`),
    ...unreviewed.map(({ role }) => `${role} has not reviewed`),
    // The other gate findings block through their checks.
    ...blockingAt(run, round).flatMap((finding) => (!finding.gate || isIntegrity(finding) ? finding.id : [])),
  ];
}

/** Required checks that ran and are not green. `integrity` is left to its findings, which a reviewer can accept. */
function redChecks(run: RunRecord, round: number, which: "all" | "early" = "all"): string[] {
  // The early ones are those that the panel is shown.
  return gateAt(run, round)
    .filter(({ check }) => which === "all" || check.stage !== "candidate")
    .flatMap(({ check, result }) =>
      check.required && check.name !== "integrity" && result && !isGreen(result.outcome) ? check.name : [],
    );
}

/** Whether a reviewer has no turn in a round. */
export function skipsReview(run: RunRecord, role: string, round: number): boolean {
  return skipsPanel(run, round) || lastReviewStands(run, role, round);
}

/**
 * Nobody is paid to review the same thing twice. A review stands until the commit changes, the operator says
 * something, or there is news about an open finding that is the reviewer's to judge: the coder's answer, or the checks.
 */
function lastReviewStands(run: RunRecord, role: string, round: number): boolean {
  const last = lastTurnBefore(run, role, round);
  if (last === 0 || listTurns(run, role, round).length > 0 || headAt(run, last) !== headAt(run, round)) return false;
  const heard = listTurns(run, role, last).at(-1)?.heard ?? 0;
  if (
    listGuidance(run)
      .slice(heard)
      .some((guidance) => guidance.round <= round)
  )
    return false;
  const judged = (ledger: Ledger) =>
    openFindings(ledger)
      .filter((finding) => finding.reviewer === role || isIntegrity(finding))
      .map(({ id, response }) => [id, response?.text, response?.disputed]);
  const [then, now] = [judged(ledgerAt(run, last)), judged(ledgerAt(run, round, { beforeReviews: true }))];
  const sameChecks = () => String(redChecks(run, last, "early")) === String(redChecks(run, round, "early"));
  return JSON.stringify(then) === JSON.stringify(now) && (now.length === 0 || sameChecks());
}

function skipsPanel(run: RunRecord, round: number): boolean {
  return !run.plan.settings.reviewOnRed && redChecks(run, round, "early").length > 0;
}

/** The round whose verdict the operator last overruled, or 0. The rules that count rounds start again from there. */
function resumedAt(run: RunRecord): number {
  const resumed = new Set(
    listSteps(run, "decision").flatMap(({ choice, number }) => (choice === "resume" ? number : [])),
  );
  // The ceiling can stop a round before it has been judged.
  const overruled = listSteps(run, "stop").findLast(
    ({ status, number }) => VERDICTS.includes(status) && status !== "cost_exceeded" && resumed.has(number),
  );
  return overruled?.round ?? 0;
}

function blockingAt(run: RunRecord, round: number): Finding[] {
  return blockingFindings(ledgerAt(run, round), run.plan.panel);
}

function listed(names: readonly string[]): string {
  return `${names.slice(0, 10).join(", ")}${names.length > 10 ? ", and more" : ""}`;
}

const formatIds = (findings: readonly Finding[]) => listed(findings.map(({ id }) => id));

type HasReview = (run: RunRecord, role: string, round: number) => boolean;

const hasReviewed: HasReview = (run, role, round) => Boolean(findHandoff(run, role, round));

/** It reviewed, or was spared the turn because its last review stands. */
const hasUpheld: HasReview = (run, role, round) =>
  hasReviewed(run, role, round) || (!skipsPanel(run, round) && lastReviewStands(run, role, round));

/** The rounds, up to this one, in which the panel reviewed. */
function reviewedRounds(run: RunRecord, round: number, hasReview = hasReviewed): number[] {
  const rounds = Array.from({ length: round }, (_, index) => index + 1);
  return rounds.filter((each) => run.plan.panel.some(({ role }) => hasReview(run, role, each)));
}

type StopRule = (run: RunRecord, round: number) => Ending | undefined;

const needsDecision: StopRule = (run, round) => {
  const blocking = blockingAt(run, round);
  // A question asked while the panel was skipped is put to the reviewers at their next review.
  const reviewed = reviewedRounds(run, round);
  const since = reviewed.at(-1) === round ? Math.max(reviewed.at(-2) ?? 0, resumedAt(run)) : round;
  const asked = blocking.filter((finding) => awaitsDecision(finding) && (finding.decision?.round ?? 0) > since);
  if (asked.length > 0)
    return { status: "needs_decision", summary: `The coder needs a decision on ${formatIds(asked)}.` };
  // With no reviewer to accept a weakening, the coder has one round to undo it.
  const kept = blocking.filter(
    (finding) => isIntegrity(finding) && (finding.raisedIn < round || round >= run.plan.settings.maxRounds),
  );
  if (run.plan.panel.length > 0 || kept.length === 0) return undefined;
  return {
    status: "needs_decision",
    summary: `The change weakens its checks (${formatIds(kept)}), and there is no reviewer to accept that.`,
  };
};

const disputed: StopRule = (run, round) => {
  const reviewed = reviewedRounds(run, round, hasUpheld).filter((each) => each > resumedAt(run));
  const stuck = blockingAt(run, round).filter(
    ({ disputedIn }) => disputedIn !== null && reviewed.filter((each) => each >= disputedIn).length >= 2,
  );
  return stuck.length > 0
    ? {
        status: "disputed",
        summary: `The coder disputes ${formatIds(stuck)}, and two reviews have upheld that finding.`,
      }
    : undefined;
};

const stalled: StopRule = (run, round) => {
  const committed = (each: number) =>
    listSteps(run, "commit").some((commit) => commit.round === each && commit.by === "coder" && commit.changed);
  function describeBlockers(each: number): string {
    const red = new Set(redChecks(run, each));
    const failures = gateAt(run, each).flatMap(({ check, result }) =>
      red.has(check.name) ? [check.name, result?.outcome, result?.signature] : [],
    );
    return JSON.stringify([blockingAt(run, each).map(({ id, status }) => [id, status]), failures]);
  }
  const rounds = Array.from({ length: STRIKES }, (_, index) => round - index);
  if (
    !rounds.every(
      (each) =>
        each > Math.max(1, resumedAt(run)) &&
        (!committed(each) || describeBlockers(each) === describeBlockers(each - 1)),
    )
  )
    return undefined;
  return {
    status: "stalled",
    summary: "Two rounds in a row made no commit, or left the findings and the failing checks as they were.",
  };
};

const churning: StopRule = (run, round) => {
  const { churnRounds } = run.plan.settings;
  const reReviews = reviewedRounds(run, round)
    .slice(1)
    .filter((each) => each > resumedAt(run))
    .slice(-churnRounds);
  function allNew(each: number): boolean {
    const raised = blockingAt(run, each).filter(({ gate }) => !gate);
    return raised.length > 0 && raised.every(({ raisedIn }) => raisedIn === each);
  }
  if (churnRounds === 0 || reReviews.length < churnRounds || reReviews.at(-1) !== round || !reReviews.every(allNew))
    return undefined;
  return {
    status: "stalled",
    summary: `The review is churning: ${plural(churnRounds, "re-review")} in a row closed the old findings and blocked only on new ones.`,
  };
};

/** Also tested before each turn. */
export function overCeiling(run: RunRecord): Ending | undefined {
  return checkCeiling(run, computeCost(run).usd);
}

export function checkCeiling(run: RunRecord, usd: number): Ending | undefined {
  const { maxCostUsd } = run.plan.settings;
  return maxCostUsd !== null && usd >= maxCostUsd
    ? { status: "cost_exceeded", summary: `Spent ${formatUsd(usd)} of a ceiling of ${formatUsd(maxCostUsd)}.` }
    : undefined;
}

const outOfRounds: StopRule = (run, round) => {
  if (round < run.plan.settings.maxRounds) return undefined;
  const rounds = getBehaviour(run.plan).prJob?.intake
    ? `the first review and ${plural(round - 1, "round")}`
    : plural(round, "round");
  return { status: "max_rounds", summary: `Not approved after ${rounds}.` };
};

/** The first that applies ends the run. */
const STOP_RULES: readonly StopRule[] = [needsDecision, disputed, stalled, churning, overCeiling, outOfRounds];
