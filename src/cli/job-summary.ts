import type { JobKind, JobReport, RunSnapshot } from "../client/index.js";
import { formatUsd, plural, toOneLine } from "../lib/text.js";
import { buildOutcome } from "../pull-requests/rules/outcome.js";
import { isWorthShowing, type ReportedCheck, type ReportedFinding } from "../pull-requests/rules/review-report.js";
import type { Evidence } from "../run/rules/evidence.js";
import { listEvidenceLines } from "../run/rules/evidence-text.js";
import { table } from "./table.js";

const OUTPUT_LINES = 15;

function indentLines(text: string): string[] {
  const lines = text.trim().split("\n");
  return lines.map((line) => `      ${line}`);
}

function describeFinding({ finding_id, severity, blocking, files, rationale }: ReportedFinding): string[] {
  return [
    `  ${finding_id} [${severity}${blocking ? ", blocking" : ""}] ${files.join(", ")}`,
    ...indentLines(rationale),
  ];
}

function describeChecks(checks: ReportedCheck[]): string[] {
  return checks
    .filter(isWorthShowing)
    .flatMap(({ name, required, result, findings, output }) => [
      `check ${name}${required ? "" : " (informational)"}: ${result}`,
      ...findings.flatMap(describeFinding),
      ...(findings.length === 0 && output.trim() ? indentLines(output).slice(-OUTPUT_LINES) : []),
    ]);
}

function describeEvidence(evidence: Evidence): string[] {
  const criteria = evidence.criteria.flatMap(({ id, verdict, reason, tests, mutants }) => [
    `  ${id} ${verdict}: ${toOneLine(reason)}${mutants ? ` (${mutants.killed} of ${plural(mutants.tried, "mutant")} killed)` : ""}`,
    ...tests.map(
      ({ name, on_base, here }) => `      ${name}: ${here} here${on_base ? `; on the base: ${on_base}` : ""}`,
    ),
  ]);
  const measures = listEvidenceLines(evidence).flatMap(({ label, text, details }) => [
    `  ${label}: ${toOneLine(text)}`,
    ...details
      .slice(0, OUTPUT_LINES)
      .map(({ remark, code }) => `      ${remark ? `${remark}: ` : ""}${toOneLine(code)}`),
  ]);
  return ["Evidence:", ...criteria, ...measures];
}

const describeRunDir = ({ run_dir }: { run_dir: string | null }) => (run_dir ? [`Run directory: ${run_dir}`] : []);

function describeReview(report: JobReport<"review">): string[] {
  const { status, message, reviewers, gate, head_ref, head_sha, base_ref, base_sha, run_id } = report;
  if (!run_id) return [`${status}: ${message}`];
  return [
    `Review of ${head_ref} at ${head_sha?.slice(0, 8)}, against ${base_ref} at ${base_sha?.slice(0, 8)} (${report.profile})`,
    "",
    ...reviewers.flatMap(({ name, status, summary, findings, criteria }) => [
      `${name}: ${status}${summary && `. ${toOneLine(summary)}`}`,
      ...findings.flatMap(describeFinding),
      ...criteria.flatMap(({ id, verdict }) => (verdict === "met" ? [] : `  ${id}: ${verdict}`)),
    ]),
    ...describeChecks(gate),
    ...(report.evidence ? ["", ...describeEvidence(report.evidence)] : []),
    "",
    `${status}: ${message} Cost: ${formatUsd(report.cost_usd)}.`,
    ...describeRunDir(report),
  ];
}

function describeConverge(report: JobReport<"converge">): string[] {
  const { status, message, run_id, pushed_sha, fixer_commits: commits, develop_status } = report;
  const unpushed = !pushed_sha && commits.length > 0;
  const budget = develop_status === "cost_exceeded" ? " --max-cost-usd USD" : "";
  const choices = [
    ...(status === "not_converged" && develop_status !== "unchanged"
      ? [[`  story-develop resume ${run_id}${budget}`, "# go on; it takes --answer and --rounds"]]
      : []),
    ...(unpushed && status !== "merge_race"
      ? [[`  story-develop converge-push ${run_id}`, "# see them, and push them with --yes"]]
      : []),
  ];
  return [
    `${status}: ${message}`,
    ...report.external_outcomes.map(
      ({ finding_id, author, disposition, url }) => `  ${finding_id} (${author}) ${disposition}: ${url}`,
    ),
    ...(run_id ? [`${plural(report.rounds, "round")}, ${formatUsd(report.total_cost_usd)}`] : []),
    ...(pushed_sha
      ? [
          `Pushed ${plural(commits.length, "commit")} to ${report.head_branch}, now at ${pushed_sha.slice(0, 8)}: ${report.pr_url}`,
        ]
      : []),
    ...(unpushed ? [`Not pushed: ${plural(commits.length, "commit")}, on the local branch ${report.branch}`] : []),
    ...describeRunDir(report),
    ...(choices.length > 0 ? ["Next:", ...table(choices)] : []),
  ];
}

function describeMergeGate(report: JobReport<"merge-gate">): string[] {
  const { status, message, run_id, behind, pushed_sha, head_ref, base_ref, config_fingerprint, settings_fingerprint } =
    report;
  const pushNote = pushed_sha
    ? `Pushed the merge of ${base_ref}, ${pushed_sha.slice(0, 8)}, to ${report.head_branch}.`
    : `${head_ref} ${behind ? `is behind ${base_ref}; nothing was pushed` : `has the tip of ${base_ref}`}.`;
  return [
    ...describeChecks(report.checks),
    `${status}: ${message}`,
    ...(status === "resolved" ? [`config ${config_fingerprint}, settings ${settings_fingerprint}`] : []),
    ...(status === "conflict" ? [`Next: story-develop converge ${head_ref?.slice(1)} --resolve-conflicts`] : []),
    ...(run_id ? [pushNote] : []),
    ...describeRunDir(report),
  ];
}

const DESCRIPTIONS: { [Kind in JobKind]: (report: JobReport<Kind>) => string[] } = {
  review: describeReview,
  converge: describeConverge,
  "merge-gate": describeMergeGate,
};

export function describeJobReport<Kind extends JobKind>(kind: Kind, report: JobReport<Kind>): string[] {
  return DESCRIPTIONS[kind](report);
}

/** Summarises the stopped run of a review, converge or merge-gate. */
export function describeJob<Kind extends JobKind>(kind: Kind, { record, dir, workflowId }: RunSnapshot): string[] {
  return DESCRIPTIONS[kind]({ ...buildOutcome(kind, { run: record }), run_dir: dir, workflow_id: workflowId });
}
