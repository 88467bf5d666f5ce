import { isGreen, runsBeforeReview } from "../../checks/rules/checks.js";
import { blocksByFindings } from "../../config/rules/check-names.js";
import { type Finding, filterBlocking } from "./ledger.js";
import { computeLedger, getGate, type RunRecord } from "./record.js";

// The checks and the findings that block a round.

/**
 * The required checks that ran and are not green. Those that block through their findings, as `integrity` does, are left
 * out. The `early` checks are those that run before the panel.
 */
export function listRedChecks(run: RunRecord, round: number, which: "all" | "early" = "all"): string[] {
  return getGate(run, round)
    .filter(({ check }) => which === "all" || runsBeforeReview(check))
    .filter(
      ({ check, result }) => check.required && !blocksByFindings(check.name) && result && !isGreen(result.outcome),
    )
    .map(({ check }) => check.name);
}

export function listBlockingFindings(run: RunRecord, round: number): Finding[] {
  return filterBlocking(computeLedger(run, round), run.plan.panel);
}

export function formatList(names: readonly string[]): string {
  return `${names.slice(0, 10).join(", ")}${names.length > 10 ? ", and more" : ""}`;
}
