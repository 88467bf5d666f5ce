import { describeCommand } from "../../checks/rules/checks.js";
import { describeResult, listTests } from "../../checks/rules/result.js";
import { NOT_IN_PROJECT } from "../../checks/rules/settle-checks.js";
import { isEvidenceCheck } from "../../config/rules/check-names.js";
import { CODER, getAnsweringModel } from "../../engines/rules/agents.js";
import { divideFairly } from "../../lib/fair-share.js";
import { formatCost } from "../../lib/text.js";
import { type Finding, isOpen } from "../../run/rules/ledger.js";
import {
  computeCost,
  computeLedger,
  getGate,
  getLastGateRound,
  listSteps,
  type RunRecord,
} from "../../run/rules/record.js";
import { describeReproduction } from "../../run/rules/reproductions.js";
import { escapeCode, escapeInline, joinWithin } from "./inert.js";
import { describeFindingBriefly } from "./opening.js";

// The parts of a PR's body that are folded away.

/** Every round's turns, the findings that were closed, and the cost. */
export function renderHistory(run: RunRecord, limit: number): string {
  const { panel, settings, runId } = run.plan;
  const turns = listSteps(run, "turn").flatMap((turn) => {
    const { round, role, tool, outcome } = turn;
    if (outcome.kind !== "done" || !outcome.handoff || (role !== CODER && !panel.some((each) => each.role === role)))
      return [];
    const verdict = role === CODER ? "" : `${outcome.handoff.status}. `;
    return {
      lead: `- Round ${round}, **${role}** (${tool}, ${escapeCode(getAnsweringModel(turn), 80)}): ${verdict}`,
      summary: outcome.handoff.summary,
    };
  });
  const shares = divideFairly(
    turns.map(({ summary }) => Math.min(2 * summary.length, 1500)),
    limit / 4,
  );
  const closed = computeLedger(run).filter((finding) => !isOpen(finding) && !finding.gate);
  const group = (heading: string, findings: Finding[]) =>
    findings.length === 0
      ? []
      : [`### ${heading} (${findings.length})`, joinWithin(findings.map(describeClosed), limit / 4)];
  return [
    ...(panel.length === 0 ? ["No reviewer ran: the checks alone judged this change."] : []),
    joinWithin(
      turns.map(({ lead, summary }, index) => lead + escapeInline(summary, Math.max(40, shares[index] ?? 0))),
      limit / 2,
    ),
    ...group("Fixed findings", closed.filter(isFixed)),
    ...group(
      "Findings closed without a fix",
      closed.filter((finding) => !isFixed(finding) && finding.status !== "out-of-scope"),
    ),
    `Cost: ${formatCost(computeCost(run))}. Profile: \`${settings.profile}\`. story-develop run \`${runId}\`.`,
  ]
    .filter(Boolean)
    .join("\n\n");
}

/** `LGTM` closes a finding without saying why. It counts as fixed if the coder had said so. */
function isFixed({ status, response, reproduction }: Finding): boolean {
  if (reproduction?.hasFailed) return reproduction.result === "passes";
  return status === "fixed" || (status === "accepted" && response?.saysFixed === true);
}

function describeClosed(finding: Finding): string {
  const { response, followUp, reproduction } = finding;
  return [
    `- ${describeFindingBriefly(finding)}`,
    ...(response?.text ? [`  - Coder: ${escapeInline(response.text, 300)}`] : []),
    ...(followUp ? [`  - Reviewer: ${escapeInline(followUp, 300)}`] : []),
    ...(reproduction ? [`  - ${describeReproduction(reproduction)}`] : []),
  ].join("\n");
}

export function renderChecks(run: RunRecord, limit: number): string {
  const gate = getGate(run, getLastGateRound(run)).filter(
    ({ check, result }) => !isEvidenceCheck(check.name) || result?.outcome !== "n_a",
  );
  const skipped = run.plan.skippedChecks;
  if (gate.length + skipped.length === 0) return "No check ran.";
  const ledger = computeLedger(run);
  const rows = gate.map(({ check, result }) => {
    const own = ledger.filter((finding) => finding.gate?.check === check.name);
    const isAccepted =
      result?.outcome === "failed" && own.some(({ status }) => status === "accepted") && !own.some(isOpen);
    const outcome = result ? describeResult(result) + (isAccepted ? "; a reviewer accepted that" : "") : "not run";
    return `| ${check.name} | ${check.required ? "required" : "informational"} | ${escapeInline(outcome, 400)} |`;
  });
  const skippedRows = skipped.map(
    ({ name, reason }) => `| ${name} | | ${reason === NOT_IN_PROJECT ? reason : "not run, for the reason below"} |`,
  );
  const details = [
    ...gate.flatMap(({ check }) =>
      check.commands.map((command) => `- ${check.name}: ${escapeCode(describeCommand(command), 500)}`),
    ),
    ...skipped.flatMap(({ name, reason }) =>
      reason === NOT_IN_PROJECT ? [] : `- ${name}: ${escapeInline(reason, 500)}`,
    ),
  ];
  const lists = gate.flatMap(({ result }) => listTests(result?.testResults));
  return [
    ["| Check | State | Result |", "|---|---|---|", ...rows, ...skippedRows].join("\n"),
    joinWithin(details, limit / 2),
    ...lists.flatMap(({ meaning, tests }) => [
      `### Tests ${meaning} (${tests.length})`,
      joinWithin(
        tests.map((test) => `- ${escapeCode(test, 300)}`),
        limit / 2 / lists.length,
      ),
    ]),
  ]
    .filter(Boolean)
    .join("\n\n");
}
