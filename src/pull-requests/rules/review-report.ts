import { isGreen } from "../../checks/rules/checks.js";
import { describeResult } from "../../checks/rules/result.js";
import { blocksByFindings, isEvidenceCheck } from "../../config/rules/check-names.js";
import { getAnsweringModel, type Severity } from "../../engines/rules/agents.js";
import { parseLocation } from "../../run/rules/cited-location.js";
import type { CriterionEntry } from "../../run/rules/handoff/parse.js";
import { type Finding, filterBlocking, GATE, openFindings } from "../../run/rules/ledger.js";
import {
  computeLedger,
  findHandoff,
  getGate,
  getLastGateRound,
  listTurns,
  type RunRecord,
} from "../../run/rules/record.js";

export interface ReportedFinding {
  finding_id: string;
  severity: Severity;
  blocking: boolean;
  files: string[];
  /** The first of its files. */
  path: string | null;
  line: number | null;
  rationale: string;
}

export interface ReportedReviewer {
  name: string;
  tool: string;
  model: string;
  status: "LGTM" | "FINDINGS" | "invalid" | "not-run";
  summary: string;
  findings: ReportedFinding[];
  criteria: CriterionEntry[];
}

export interface ReportedCheck {
  name: string;
  required: boolean;
  outcome: string;
  result: string;
  blocking: boolean;
  findings: ReportedFinding[];
  /** The end of its output, unless it passed. */
  output: string;
}

/** The open findings, except those that the base also has. */
function reportFindings(run: RunRecord, owned: (finding: Finding) => boolean): ReportedFinding[] {
  const ledger = computeLedger(run);
  const blocking = new Set(filterBlocking(ledger, run.plan.panel));
  return openFindings(ledger)
    .filter((finding) => owned(finding) && !finding.gate?.preexisting)
    .map((finding) => {
      const { id, severity, files, rationale } = finding;
      const { path, line = null } = parseLocation(files[0] ?? "");
      return {
        finding_id: id,
        severity,
        blocking: blocking.has(finding),
        files,
        path: path || null,
        line,
        rationale,
      };
    });
}

export function reportReviewers(run: RunRecord): ReportedReviewer[] {
  return run.plan.panel.map((reviewer) => {
    const last = listTurns(run, reviewer.role).at(-1);
    const handoff = last && findHandoff(run, reviewer.role, last.round);
    return {
      name: reviewer.role,
      tool: (last ?? reviewer).tool,
      model: getAnsweringModel(last ?? reviewer),
      status: handoff?.status ?? (last?.outcome.kind === "invalid" ? "invalid" : "not-run"),
      summary: handoff?.summary ?? "",
      findings: reportFindings(run, (finding) => finding.reviewer === reviewer.role),
      criteria: handoff?.criteria ?? [],
    };
  });
}

export function reportChecks(run: RunRecord): ReportedCheck[] {
  return getGate(run, getLastGateRound(run)).map(({ check: { name, required }, result }) => {
    const findings = reportFindings(run, (finding) => finding.reviewer === GATE && finding.gate?.check === name);
    const green = result !== undefined && isGreen(result.outcome);
    return {
      name,
      required,
      outcome: result?.outcome ?? "not-run",
      result: result ? describeResult(result) : "not run",
      blocking: required && !green && (!blocksByFindings(name) || !result || findings.some(({ blocking }) => blocking)),
      findings,
      output: green ? "" : (result?.tail ?? ""),
    };
  });
}

/** An evidence check that had nothing to measure, or could not, is explained with the evidence. */
export function isWorthShowing({ name, outcome, findings }: ReportedCheck): boolean {
  return !isEvidenceCheck(name) || findings.length > 0 || (outcome !== "n_a" && outcome !== "not_measured");
}

export function reportAllFindings(run: RunRecord): ReportedFinding[] {
  return reportFindings(run, () => true);
}
