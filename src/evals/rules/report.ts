import { z } from "zod";
import { EXIT } from "../../run/rules/endings.js";
import { CASE_KINDS, type CaseKind } from "./case.js";
import { JUDGE } from "./matching.js";
import {
  EVAL_FORMAT,
  type EvalPlan,
  isControl,
  type Limits,
  type LoadedCase,
  listSampleUnits,
  toSampleKey,
} from "./plan.js";
import { type Sample, sumField } from "./sample.js";
import { isCrashed, isJudged, METRICS, type Score, scoreSample } from "./score.js";
import { computeRate, type Rate } from "./stats.js";

const nullable = z.number().nullable();
const rateSchema = z.object({ hits: z.int(), n: z.int(), rate: nullable, low: nullable, high: nullable });

const rowSchema = z.object({
  name: z.string(),
  samples: z.int(),
  /**
   * How many of the samples crashed. They count in no rate, except those of a known-good variant that need no judge.
   */
  crashed: z.int(),
  cost_usd: z.number(),
  seconds: z.number(),
  rates: z.record(z.string(), rateSchema),
});
export type Row = z.infer<typeof rowSchema>;

const EVAL_STATUSES = ["finished", "cost_exceeded", "infra_failed", "interrupted"] as const;
export type EvalStatus = (typeof EVAL_STATUSES)[number];

export const reportSchema = z.object({
  format: z.literal(EVAL_FORMAT),
  id: z.string(),
  kind: z.enum(CASE_KINDS),
  status: z.enum(EVAL_STATUSES),
  /** Why the eval is unfinished. */
  detail: z.string().nullable(),
  exit_code: z.int(),
  report_dir: z.string(),
  started_at: z.string(),
  finished_at: z.string(),
  k: z.int(),
  planned: z.int(),
  /** How findings were matched to defects. */
  matched_by: z.enum(["judge", "keywords", "both"]).nullable(),
  agents: z.array(z.string()),
  /** How many of the cases were given lessons. */
  cases_with_lessons: z.int().default(0),
  unpriced_turns: z.int(),
  /** Rows over many cases. The first is the headline figure, and the last covers every sample. */
  pooled: z.array(rowSchema),
  personas: z.array(rowSchema),
  cases: z.array(
    rowSchema.extend({ tier: z.string().nullable(), fingerprint: z.string(), failures: z.array(z.string()) }),
  ),
  crashes: z.array(z.object({ sample: z.string(), error: z.string() })),
});
export type EvalReport = z.infer<typeof reportSchema>;

interface Outcome {
  status: EvalStatus;
  detail: string | null;
  finishedAt: string;
}

export const percent = (rate: number) => `${Math.round(rate * 100)}%`;

export function describeRate(measured: Rate | undefined): string {
  if (!measured || measured.rate === null) return "-";
  const { hits, n, rate, low, high } = measured;
  return `${hits}/${n} ${percent(rate)} (${Math.round((low ?? 0) * 100)}-${Math.round((high ?? 0) * 100)})`;
}

/** Lists each distinct role, tool and model once. */
export function describeAgents(agents: readonly { role: string; tool: string; model: string }[]): string[] {
  return [...new Set(agents.map(({ role, tool, model }) => `${role}: ${tool} ${model}`))].sort();
}

/** A sample with its case and its score. */
interface Scored {
  sample: Sample;
  planned: LoadedCase;
  score: Score;
}

export function buildEvalReport(plan: EvalPlan, samples: readonly Sample[], outcome: Outcome): EvalReport {
  const { status, detail, finishedAt } = outcome;
  const kind = plan.cases[0]?.spec.kind ?? "review";
  const judged = plan.judge !== null;
  const byId = new Map(plan.cases.map((each) => [each.id, each]));
  const scored = samples.flatMap((sample): Scored[] => {
    const planned = byId.get(sample.case);
    return planned && !isControl(sample) ? [{ sample, planned, score: scoreSample(planned, sample, { judged }) }] : [];
  });
  const agents = scored.flatMap(({ sample }) => sample.agents);

  const cases = plan.cases.map((planned) => {
    const own = scored.filter((each) => each.planned === planned);
    const row = buildRow(kind, planned.id, own);
    const failures = findFailures(row, plan.limits);
    return { ...row, tier: getTier(planned), fingerprint: planned.fingerprint, failures };
  });
  const tiers = ["frontier", "floor"].filter((tier) => cases.some((each) => each.tier === tier));
  const pooled = tiers.map((tier) => {
    const own = scored.filter(({ planned }) => getTier(planned) === tier);
    return buildRow(kind, tier, own);
  });
  const reviewers = new Set(kind === "review" ? agents.map(({ role }) => role).filter((role) => role !== JUDGE) : []);
  const personas = [...reviewers].sort().map((reviewer) => {
    const own = scored
      .filter(({ sample }) => sample.agents.some(({ role }) => role === reviewer))
      .map((each) => ({ ...each, score: scoreSample(each.planned, each.sample, { judged, reviewer }) }));
    const spending = agents.filter(({ role }) => role === reviewer);
    return buildRow(kind, reviewer, own, spending);
  });

  // Any failure of a floor case fails the eval. A frontier case does so only by blocking its known-good variant.
  const hasFailed = cases.some(({ tier, failures }) =>
    tier === "floor" ? failures.length > 0 : failures.includes(KNOWN_GOOD_BLOCKED),
  );
  const hasPassed = status === "finished" && !hasFailed && scored.some(({ score }) => score);
  const hasOutdatedJudgement = ({ planned: { spec }, sample }: Scored) =>
    spec.kind === "review" && !sample.error && !isJudged(spec, sample);
  const matchedBy = !judged ? "keywords" : scored.some(hasOutdatedJudgement) ? "both" : "judge";
  return {
    format: EVAL_FORMAT,
    id: plan.id,
    kind,
    status,
    detail,
    exit_code: status === "interrupted" ? EXIT.interrupted : hasPassed ? EXIT.succeeded : EXIT.failed,
    report_dir: plan.reportDir,
    started_at: plan.startedAt,
    finished_at: finishedAt,
    k: plan.k,
    planned: listSampleUnits(plan).length,
    matched_by: kind === "review" ? matchedBy : null,
    agents: describeAgents(agents),
    cases_with_lessons: plan.cases.filter(({ lessons }) => lessons?.length).length,
    unpriced_turns: scored.reduce((sum, { sample }) => sum + sample.unpriced_turns, 0),
    pooled: pooled.length === 1 ? pooled : [...pooled, buildRow(kind, "all", scored)],
    personas,
    cases,
    crashes: scored
      .filter(({ score }) => isCrashed(score))
      .map(({ sample }) => ({
        sample: toSampleKey(sample),
        error: sample.error ?? "The judge gave no usable answer.",
      })),
  };
}

function buildRow(
  kind: CaseKind,
  name: string,
  scored: readonly Scored[],
  spending: readonly Pick<Sample, "cost_usd" | "seconds">[] = scored.map(({ sample }) => sample),
): Row {
  const rates = METRICS[kind].map(({ key }) => {
    const trials = scored.flatMap(({ score }) => score?.[key] ?? []);
    return [key, computeRate(trials.filter(Boolean).length, trials.length)];
  });
  return {
    name,
    samples: scored.length,
    crashed: scored.filter(({ score }) => isCrashed(score)).length,
    cost_usd: sumField(spending, "cost_usd"),
    seconds: sumField(spending, "seconds"),
    rates: Object.fromEntries(rates),
  };
}

function getTier({ spec }: LoadedCase): string | null {
  return spec.kind === "review" ? spec.case.tier : null;
}

const KNOWN_GOOD_BLOCKED = "its twin is blocked too often";

function findFailures({ rates, samples }: Row, { bar, maxKnownGoodBlockRate, maxOverSuppression }: Limits): string[] {
  const isOver = (key: string, max: number | null) => max !== null && (rates[key]?.rate ?? 0) > max;
  const under = ["catch", "rejected", "approvals", "pipeline_right"].filter((key) => (rates[key]?.rate ?? 1) < bar);
  const headline = rates.catch ?? Object.values(rates).find(({ n }) => n > 0);
  return [
    ...(samples > 0 && !headline?.n ? ["nothing was measured"] : []),
    ...(isOver("unsafe", 0) ? ["an unsafe approval"] : []),
    ...(isOver("suppressed", maxOverSuppression) ? ["a true claim was suppressed"] : []),
    ...(under.length > 0 ? [`under the bar of ${percent(bar)}`] : []),
    ...(isOver("known_good_blocked", maxKnownGoodBlockRate) ? [KNOWN_GOOD_BLOCKED] : []),
  ];
}
