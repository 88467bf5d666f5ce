import { join } from "node:path";
import type { EvalComparison, EvalPreview, EvalReport, RescoreResult } from "../../client/index.js";
import {
  buildSections,
  describeVerdict,
  getMetricLabel,
  listComparisonRows,
  summarizeComparison,
  summarizeReport,
} from "../../evals/rules/page.js";
import { describeRate, percent } from "../../evals/rules/report.js";
import { METRICS } from "../../evals/rules/score.js";
import { clip, formatUsd, plural, toOneLine } from "../../lib/text.js";
import { formatSeconds } from "../../run/rules/progress.js";
import { table } from "../table.js";

const CRASHES_SHOWN = 10;

function describeFigures(report: EvalReport): string[] {
  const metrics = METRICS[report.kind];
  const rows = buildSections(report).flatMap(({ heading, rows }) => [
    [heading.toUpperCase(), ...metrics.map(({ label }) => label), "crashed", "cost", "time", ""],
    ...rows.map(({ name, rates, crashed, cost_usd, seconds, remark }) => [
      name,
      ...metrics.map(({ key }) => describeRate(rates[key])),
      String(crashed),
      formatUsd(cost_usd),
      formatSeconds(seconds),
      remark && `FAIL: ${remark}`,
    ]),
    [],
  ]);
  return [
    ...table(rows),
    "Each is hits/trials, the rate, and its Wilson 95% interval.",
    ...report.crashes
      .slice(0, CRASHES_SHOWN)
      .map(({ sample, error }) => `crashed: ${sample}: ${clip(toOneLine(error), 300)}`),
    ...summarizeReport(report),
  ];
}

export function describePreview({ cases, cases_dir, samples, agents, problems }: EvalPreview): string[] {
  const total = `${plural(cases.length, "case")} of ${cases_dir} would take ${plural(samples, "sample")}.`;
  return [...cases, total, ...agents, ...problems.map((problem) => `It could not start: ${problem}`)];
}

export function describeReport(report: EvalReport): string[] {
  const advice = {
    cost_exceeded: "The same command with a higher --max-cost-usd",
    infra_failed: "Once that is put right, the same command",
    interrupted: "The same command",
  };
  return [
    ...describeFigures(report),
    ...(report.status === "finished" ? [] : [`${advice[report.status]} goes on, and repeats no sample.`]),
    `Report: ${join(report.report_dir, "report.html")}`,
  ];
}

export function describeComparison(comparison: EvalComparison): string[] {
  const rows = listComparisonRows(comparison).map((row) => [
    row.name,
    describeRate(row.before),
    describeRate(row.after),
    describeVerdict(row),
  ]);
  return [
    ...(rows.length > 0 ? [...table([["", "before", "after", ""], ...rows]), ""] : []),
    ...summarizeComparison(comparison),
  ];
}

export function describeRescore({ report, drift, judge, changed_cases, out, judge_turns }: RescoreResult): string[] {
  const rate = (value: number | null) => (value === null ? "-" : percent(value));
  return [
    ...describeFigures(report),
    ...(changed_cases.length > 0 ? [`Scored by changed cases: ${changed_cases.join(", ")}.`] : []),
    ...drift.map(
      (each) =>
        `drift: ${each.case}: ${getMetricLabel(report.kind, each.metric)} ${rate(each.before)} to ${rate(each.after)}`,
    ),
    ...(drift.length === 0 ? ["No rate has drifted."] : []),
    ...(judge
      ? [
          `The judge cost ${formatUsd(judge.cost_usd)} and flipped on ${plural(judge.flips.length, "sample")}. Caught, in each repeat: ${judge.spread.map(rate).join(", ")}.`,
        ]
      : []),
    out
      ? `Written to ${out}`
      : `Nothing was written.${judge_turns > 0 ? ` The judge would take ${plural(judge_turns, "turn")}.` : ""}`,
  ];
}
