// The tables of `stats`, for the terminal and the page. The first row of each has the headings.

import { formatUsd } from "../../lib/text.js";
import type { RepositoryStats, StatsFigures } from "./stats.js";

const MAX_WEEKS = 26;

export function listPrRows(stats: RepositoryStats): string[][] {
  const hasBoth = [stats.with_lessons, stats.without_lessons].every(({ merged, closed }) => merged + closed > 0);
  return [
    ["Pull requests", "Merged", "Untouched", "Closed", "Rounds", "Cost", "Comments"],
    toRow("in all", stats),
    ...(hasBoth ? [toRow("with lessons", stats.with_lessons), toRow("without lessons", stats.without_lessons)] : []),
    ...stats.by_week
      .toReversed()
      .slice(0, MAX_WEEKS)
      .map((figures) => toRow(`week of ${figures.week}`, figures)),
  ];
}

function toRow(name: string, figures: StatsFigures): string[] {
  const cost = figures.cost_usd_per_merged_pr;
  return [
    name,
    String(figures.merged),
    String(figures.merged_untouched),
    String(figures.closed),
    figures.rounds_per_merged_pr?.toFixed(1) ?? "-",
    cost === null ? "-" : formatUsd(cost),
    figures.comments_per_merged_pr?.toFixed(1) ?? "-",
  ];
}

export function listReviewerRows({ reviewers }: RepositoryStats): string[][] {
  return [
    ["Reviewer", "Findings", "Fixed", "Withdrawn"],
    ...reviewers.map(({ name, findings, fixed, withdrawn }) => [name, ...[findings, fixed, withdrawn].map(String)]),
  ];
}

export const STATS_NOTE =
  "Rounds, cost and maintainers' comments are per merged PR. An untouched PR was merged with no commit from a person.";
export const NO_STATS = "No story's PR has been merged or closed in this period.";
