import Mustache from "mustache";
import { formatUsd, plural } from "../../lib/text.js";
import { formatSeconds } from "../../run/rules/progress.js";
import type { Comparison, Difference } from "./compare.js";
import { describeRate, type EvalReport, type Row } from "./report.js";
import { METRICS } from "./score.js";
import type { Rate } from "./stats.js";

// The text and tables of a report, shared by the terminal and the HTML page.

export function summarizeReport(report: EvalReport): string[] {
  const { id, status, detail, k, planned, pooled, agents, matched_by, unpriced_turns } = report;
  const { samples = 0, crashed = 0, cost_usd = 0, seconds = 0 } = pooled.at(-1) ?? {};
  const unpriced = unpriced_turns > 0 ? ` + ${plural(unpriced_turns, "turn")} of unknown cost` : "";
  const matching = {
    judge: "a model judge",
    keywords: "file and keyword",
    both: "a model judge, and in changed cases by file and keyword",
  };
  return [
    ...(status === "finished" ? [] : [`${id} is unfinished (${status}). ${detail}`]),
    `${samples} of ${plural(planned, "sample")}, ${k} for each variant; ${crashed} crashed, and are counted apart. ${formatUsd(cost_usd)}${unpriced}; ${formatSeconds(seconds)} of agents' time.`,
    ...(agents.length > 0 ? [`Agents: ${agents.join("; ")}.`] : []),
    ...(matched_by ? [`Findings were matched by ${matching[matched_by]}.`] : []),
  ];
}

export function buildSections(report: EvalReport): { heading: string; rows: (Row & { remark: string })[] }[] {
  const { pooled, personas, cases } = report;
  const plain = (rows: Row[]) => rows.map((row) => ({ ...row, remark: "" }));
  return [
    { heading: "pooled", rows: plain(pooled) },
    { heading: "persona", rows: plain(personas) },
    {
      heading: "case",
      rows: cases.map((row) => ({
        ...row,
        name: row.tier === "floor" ? `${row.name} (floor)` : row.name,
        remark: row.failures.join("; "),
      })),
    },
  ].filter(({ rows }) => rows.length > 0);
}

export function getMetricLabel(kind: EvalReport["kind"], metric: string): string {
  return METRICS[kind].find(({ key }) => key === metric)?.label ?? metric;
}

export function describeVerdict({ verdict, p }: Difference): string {
  return `${verdict === "noise" ? "within noise" : verdict} (p ${p < 0.001 ? "< 0.001" : `= ${p.toFixed(3)}`})`;
}

export function summarizeComparison({ before, after, dropped, pooled, cases, left_out, notes }: Comparison): string[] {
  const moved = pooled.some(({ verdict }) => verdict !== "noise");
  const finding = dropped
    ? "a drop that is more than noise"
    : moved
      ? "a gain that is more than noise"
      : "no difference beyond noise";
  return [
    `From ${before} to ${after}, over ${plural(cases.length, "case")}: ${pooled.length > 0 ? finding : "nothing to compare"}.`,
    ...notes,
    ...(left_out.length > 0 ? [`Left out, being changed or in one report only: ${left_out.join(", ")}.`] : []),
  ];
}

const MAX_CASE_ROWS = 8;

/** Lists every pooled difference, followed by the largest differences in single cases. */
export function listComparisonRows({ kind, pooled, cases }: Comparison): (Difference & { name: string })[] {
  const moved = cases.flatMap(({ name, differences }) =>
    differences
      .filter(({ before, after }) => before.rate !== after.rate)
      .map((each) => ({ ...each, name: `${name}: ${getMetricLabel(kind, each.metric)}` })),
  );
  const size = ({ before, after }: Difference) => Math.abs((before.rate ?? 0) - (after.rate ?? 0));
  moved.sort((a, b) => a.p - b.p || size(b) - size(a));
  return [
    ...pooled.map((each) => ({ ...each, name: `pooled: ${getMetricLabel(kind, each.metric)}` })),
    ...moved.slice(0, MAX_CASE_ROWS),
  ];
}

function toCell(rate: Rate | undefined, good: boolean) {
  const toPercent = (value: number | null | undefined) => ((value ?? 0) * 100).toFixed(1);
  const plot = rate?.n
    ? { point: toPercent(rate.rate), low: toPercent(rate.low), high: toPercent(rate.high), tone: good ? "good" : "bad" }
    : null;
  return { text: describeRate(rate), plot };
}

/** Renders a self-contained HTML page with no scripts. Mustache escapes every value. */
export function fillPage(template: string, report: EvalReport | undefined, comparison: Comparison | undefined): string {
  const metrics = METRICS[report?.kind ?? comparison?.kind ?? "review"];
  const isGood = (metric: string) => metrics.some(({ key, good }) => key === metric && good);
  const compared = comparison && {
    heading: "compared",
    lead: summarizeComparison(comparison),
    alarm: comparison.dropped,
    columns: ["before", "after"],
    rows: listComparisonRows(comparison).map((row) => ({
      name: row.name,
      remark: describeVerdict(row),
      alarm: row.verdict === "worse",
      figures: [],
      cells: [row.before, row.after].map((rate) => toCell(rate, isGood(row.metric))),
    })),
  };
  const sections = (report ? buildSections(report) : []).map(({ heading, rows }) => ({
    heading,
    lead: [],
    alarm: false,
    columns: [...metrics.map(({ label }) => label), "crashed", "cost", "time"],
    rows: rows.map(({ name, remark, rates, crashed, samples, cost_usd, seconds }) => ({
      name,
      remark,
      alarm: remark !== "",
      cells: metrics.map(({ key, good }) => toCell(rates[key], good)),
      figures: [`${crashed}/${samples}`, formatUsd(cost_usd), formatSeconds(seconds)],
    })),
  }));
  return Mustache.render(template, {
    title: report ? `Eval ${report.id}` : "Two evals compared",
    lead: report ? summarizeReport(report) : [],
    sections: [...(compared ? [compared] : []), ...sections],
    crashes: report?.crashes ?? [],
    metrics,
  });
}
