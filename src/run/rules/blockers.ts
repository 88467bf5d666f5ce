import { isGreen } from "../../checks/rules/checks.js";
import { isWaivableCheck } from "../../config/rules/check-names.js";
import { type Finding, filterBlocking } from "./ledger.js";
import { computeLedger, getGate, type RunRecord } from "./record.js";

// The checks and the findings that block a round.

/**
 * The required checks that ran and are not green. `integrity` is left out, because it blocks through its findings, which
 * a reviewer can accept. The `early` checks are those that run before the panel.
 */
export function listRedChecks(run: RunRecord, round: number, which: "all" | "early" = "all"): string[] {
  return getGate(run, round)
    .filter(({ check }) => which === "all" || check.stage !== "candidate")
    .filter(({ check, result }) => check.required && !isWaivableCheck(check.name) && result && !isGreen(result.outcome))
    .map(({ check }) => check.name);
}

export function listBlockingFindings(run: RunRecord, round: number): Finding[] {
  return filterBlocking(computeLedger(run, round), run.plan.panel);
}

export function formatList(names: readonly string[]): string {
  return `${names.slice(0, 10).join(", ")}${names.length > 10 ? ", and more" : ""}`;
}
