import { blockingFindings } from "./ledger.js";
import type { Ending } from "./run/endings.js";
import {
  costOf,
  formatUsd,
  gateAt,
  handoffOf,
  headAt,
  isRed,
  ledgerAt,
  type RunRecord,
  stepsOf,
} from "./run/record.js";
import { plural } from "./text.js";

/** `candidate` asks for the checks that run only on a would-be approval, and then for another verdict. */
export type Verdict = { status: "continue" } | { status: "candidate" } | Ending;

const ROUNDS_PER_RESUME = 2;

/** Judges a finished round from its recorded steps. Whatever is not established blocks. */
export function judge(run: RunRecord, round: number): Verdict {
  const blockers = blockersOf(run, round);
  if (blockers.length === 0) {
    if (gateAt(run, round).some(({ check, result }) => check.stage === "candidate" && !result))
      return { status: "candidate" };
    return { status: "approved", summary: `Approved in round ${round}.` };
  }
  const blocking = `Still blocking: ${blockers.slice(0, 10).join(", ")}${blockers.length > 10 ? ", and more" : ""}.`;
  const { maxCostUsd } = run.plan.settings;
  const spent = costOf(run).usd;
  if (maxCostUsd !== null && spent >= maxCostUsd) {
    return {
      status: "cost_exceeded",
      summary: `Spent ${formatUsd(spent)} of a ceiling of ${formatUsd(maxCostUsd)}. ${blocking}`,
    };
  }
  if (round >= roundLimit(run))
    return { status: "max_rounds", summary: `Not approved after ${plural(round, "round")}. ${blocking}` };
  return { status: "continue" };
}

/** Everything that stands between a round and approval, by name. */
export function blockersOf(run: RunRecord, round: number): string[] {
  const { panel, base } = run.plan;
  const gate = gateAt(run, round);
  return [
    ...(headAt(run, round) === base.sha ? ["no change was made"] : []),
    ...gate.filter(isRed).map(({ check }) => `the ${check.name} check`),
    ...gate
      .filter(({ check, result }) => check.required && check.stage !== "candidate" && !result)
      .map(({ check }) => `the ${check.name} check has not run`),
    ...panel.filter(({ role }) => !handoffOf(run, role, round)).map(({ role }) => `${role} has not reviewed`),
    ...blockingFindings(ledgerAt(run, round), panel).map((finding) => finding.id),
  ];
}

/** The last round allowed. Resuming a run that had used its rounds grants two more. */
export function roundLimit(run: RunRecord): number {
  const resumed = new Set(
    stepsOf(run, "decision").flatMap(({ choice, number }) => (choice === "resume" ? number : [])),
  );
  const grants = stepsOf(run, "stop").filter((stop) => stop.status === "max_rounds" && resumed.has(stop.number));
  return Math.max(run.plan.settings.maxRounds, ...grants.map((stop) => stop.round + ROUNDS_PER_RESUME));
}
