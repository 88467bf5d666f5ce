import { DateTime } from "luxon";
import { z } from "zod";
import { CODER } from "../../engines/rules/agents.js";
import { computeCost, computeLedger, listSteps, type RunRecord } from "../../run/rules/record.js";
import { listGivenLessons } from "./given.js";
import { classifyFinding } from "./sources.js";

const reviewerSchema = z.object({ name: z.string(), findings: z.int(), fixed: z.int(), withdrawn: z.int() });
export type ReviewerStats = z.infer<typeof reviewerSchema>;

/** How a story's PR ended. It is kept when the runs are pruned. */
export const prOutcomeSchema = z.object({
  format: z.literal(1),
  repository: z.string(),
  url: z.string(),
  state: z.enum(["merged", "closed"]),
  endedAt: z.string(),
  /** These two are null if the forge was not read when the PR ended. */
  isUntouched: z.boolean().nullable(),
  comments: z.int().nullable(),
  rounds: z.int(),
  costUsd: z.number(),
  lessons: z.int(),
  reviewers: z.array(reviewerSchema),
});
export type PrOutcome = z.infer<typeof prOutcomeSchema>;

export interface StatsFigures {
  merged: number;
  /** Merged with no commit from a person. */
  merged_untouched: number;
  closed: number;
  /** Each is the mean over the merged PRs, and null if there is none. */
  rounds_per_merged_pr: number | null;
  cost_usd_per_merged_pr: number | null;
  comments_per_merged_pr: number | null;
}

export interface RepositoryStats extends StatsFigures {
  repository: string;
  /** The PRs whose runs were given a lesson, and the others. */
  with_lessons: StatsFigures;
  without_lessons: StatsFigures;
  /** Oldest first. `week` is its Monday, in the host's time zone. */
  by_week: (StatsFigures & { week: string })[];
  reviewers: ReviewerStats[];
}

export interface StatsReport {
  since: string | null;
  repositories: RepositoryStats[];
}

/** `runs` are a story's run, and the jobs on its PR. */
export function summariseRuns(
  runs: readonly RunRecord[],
): Pick<PrOutcome, "rounds" | "costUsd" | "lessons" | "reviewers"> {
  const findings = runs.flatMap((run) =>
    computeLedger(run)
      .filter(({ gate }) => !gate)
      .map((finding) => {
        const end = classifyFinding(run, finding);
        return {
          name: finding.reviewer,
          findings: 1,
          fixed: Number(end === "fixed"),
          withdrawn: Number(end === "withdrawn"),
        };
      }),
  );
  const panels = runs.flatMap(({ plan }) =>
    plan.panel.map(({ role }) => ({ name: role, findings: 0, fixed: 0, withdrawn: 0 })),
  );
  return {
    rounds: sum(runs.map((run) => listSteps(run, "commit").filter(({ by }) => by === CODER).length)),
    costUsd: sum(runs.map((run) => computeCost(run).usd)),
    lessons: runs[0] ? listGivenLessons(runs[0]).length : 0,
    reviewers: sumReviewers([...panels, ...findings]),
  };
}

export function computeStats(outcomes: readonly PrOutcome[]): RepositoryStats[] {
  const getWeek = ({ endedAt }: PrOutcome) => DateTime.fromISO(endedAt).startOf("week").toISODate() ?? "";
  return groupBy(outcomes, ({ repository }) => repository).map(([repository, own]) => ({
    repository,
    ...computeFigures(own),
    with_lessons: computeFigures(own.filter(({ lessons }) => lessons > 0)),
    without_lessons: computeFigures(own.filter(({ lessons }) => lessons === 0)),
    by_week: groupBy(own, getWeek).map(([week, ended]) => ({ week, ...computeFigures(ended) })),
    reviewers: sumReviewers(own.flatMap(({ reviewers }) => reviewers)),
  }));
}

function computeFigures(outcomes: readonly PrOutcome[]): StatsFigures {
  const merged = outcomes.filter(({ state }) => state === "merged");
  const getMean = (values: number[]) => (values.length > 0 ? sum(values) / values.length : null);
  return {
    merged: merged.length,
    merged_untouched: merged.filter(({ isUntouched }) => isUntouched).length,
    closed: outcomes.length - merged.length,
    rounds_per_merged_pr: getMean(merged.map(({ rounds }) => rounds)),
    cost_usd_per_merged_pr: getMean(merged.map(({ costUsd }) => costUsd)),
    comments_per_merged_pr: getMean(merged.flatMap(({ comments }) => comments ?? [])),
  };
}

function sumReviewers(rows: readonly ReviewerStats[]): ReviewerStats[] {
  return groupBy(rows, ({ name }) => name).map(([name, own]) => ({
    name,
    findings: sum(own.map(({ findings }) => findings)),
    fixed: sum(own.map(({ fixed }) => fixed)),
    withdrawn: sum(own.map(({ withdrawn }) => withdrawn)),
  }));
}

function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

/** The groups are sorted by their keys. */
function groupBy<T>(items: readonly T[], getKey: (item: T) => string): [string, T[]][] {
  const groups = new Map<string, T[]>();
  for (const item of items) if (!groups.get(getKey(item))?.push(item)) groups.set(getKey(item), [item]);
  return [...groups].sort(([a], [b]) => a.localeCompare(b, "en"));
}
