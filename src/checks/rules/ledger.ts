import { isEvidenceCheck } from "../../config/rules/check-names.js";
import {
  type Finding,
  formatSerial,
  GATE,
  isOpen,
  isWaivable,
  type Ledger,
  UNANSWERED,
} from "../../run/rules/ledger.js";
import { applyReproductions } from "../../run/rules/reproductions.js";
import { type Check, isGreen } from "./checks.js";
import { type CheckResult, describeResult } from "./result.js";

/** The key of the finding that is raised when a check does not pass and reports no new finding of its own. */
const WHOLE_CHECK = "whole-check";

/** Applies a check's result to the ledger. A check's finding closes only when a later run no longer reports it. */
export function applyCheck(ledger: Ledger, { name, required }: Check, round: number, result: CheckResult): Ledger {
  if (result.evidence?.reproductions) return applyReproductions(ledger, result.evidence.reproductions);
  const reported = new Map(result.findings.map((finding) => [finding.key, finding]));
  const unexplained =
    !isEvidenceCheck(name) && !isGreen(result.outcome) && result.findings.every(({ preexisting }) => preexisting);
  if (unexplained && (required || result.outcome !== "n_a")) {
    const message = `The ${name} check ${describeResult(result)}.`;
    reported.set(WHOLE_CHECK, {
      key: WHOLE_CHECK,
      rule: "",
      file: "",
      line: null,
      message,
      severity: required ? "major" : "minor",
      preexisting: false,
    });
  }
  // A check that did not finish cannot show that its earlier findings are fixed.
  const conclusive = result.outcome === "failed" || result.outcome === "n_a" || isGreen(result.outcome);
  const describe = ({
    rule,
    file,
    line,
    message,
    severity,
    key,
    preexisting,
    isAdvice,
    isFinal,
  }: CheckResult["findings"][number]) => ({
    severity,
    files: file ? [line === null ? file : `${file}:${line}`] : [],
    rationale: `${rule && `${rule}: `}${message}${preexisting ? " (Pre-existing: the base commit has this too.)" : ""}`,
    // A check can pass with warnings.
    gate: {
      check: name,
      key,
      required: required && !isAdvice && (preexisting || !isGreen(result.outcome)),
      preexisting,
      ...(isFinal && { isFinal }),
    },
  });

  let count = 0;
  const updated = ledger.map((finding): Finding => {
    if (finding.gate?.check !== name) return finding;
    count++;
    const again = reported.get(finding.gate.key);
    reported.delete(finding.gate.key);
    // What could not be measured is not known to be fixed, and must not block an honest change either.
    if (!again && result.outcome === "not_measured")
      return isOpen(finding) ? { ...finding, status: "superseded" } : finding;
    if (!again)
      return conclusive && (isOpen(finding) || isWaivable(finding)) ? { ...finding, status: "fixed" } : finding;
    return { ...finding, ...describe(again), status: finding.status === "accepted" ? "accepted" : "open" };
  });
  const raised = [...reported.values()].map(
    (finding, index): Finding => ({
      ...UNANSWERED,
      ...describe(finding),
      id: `${GATE}/${name}-${formatSerial(count + index + 1)}`,
      reviewer: GATE,
      raisedIn: round,
      status: "open",
    }),
  );
  return [...updated, ...raised];
}
