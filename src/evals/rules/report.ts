import { z } from "zod";
import { CASE_KINDS } from "./case.js";
import { JUDGE } from "./matching.js";
import { CONTROLS, EVAL_FORMAT, type EvalPlan, type Limits, type LoadedCase, listUnits } from "./plan.js";
import type { Sample } from "./sample.js";
import { isCrashed, isJudged, METRICS, observe } from "./score.js";
import { computeRate, type Rate } from "./stats.js";

const nullable = z.number().nullable();
const rateSchema = z.object({ hits: z.int(), n: z.int(), rate: nullable, low: nullable, high: nullable });

const rowSchema = z.object({
  name: z.string(),
  samples: z.int(),
  /** Of those. They are in no rate, except that a twin whose judge failed can still have been blocked. */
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
  /** Why it is unfinished. */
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
  unpriced_turns: z.int(),
  /** The first is the headline, and the last has every sample. */
  pooled: z.array(rowSchema),
  personas: z.array(rowSchema),
  cases: z.array(
    rowSchema.extend({ tier: z.string().nullable(), fingerprint: z.string(), failures: z.array(z.string()) }),
  ),
  crashes: z.array(z.object({ sample: z.string(), error: z.string() })),
});
export type EvalReport = z.infer<typeof reportSchema>;

export interface Outcome {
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

export function buildEvalReport(
  plan: EvalPlan,
  all: readonly Sample[],
  { status, detail, finishedAt }: Outcome,
): EvalReport {
  const kind = plan.cases[0]?.spec.kind ?? "review";
  const judged = plan.judge !== null;
  const byId = new Map(plan.cases.map((each) => [each.id, each]));
  const samples = all.flatMap((sample) => {
    const planned = byId.get(sample.case);
    return planned && sample.variant !== CONTROLS
      ? { sample, planned, seen: observe(planned, sample, { judged }) }
      : [];
  });
  type Scored = (typeof samples)[number];

  function toRow(name: string, own: readonly Scored[], reviewer?: string): Row {
    const seen = own.map((each) => (reviewer ? observe(each.planned, each.sample, { judged, reviewer }) : each.seen));
    const spent = own.flatMap(({ sample }): Pick<Sample, "cost_usd" | "seconds">[] =>
      reviewer ? sample.agents.filter(({ role }) => role === reviewer) : [sample],
    );
    const total = (key: "cost_usd" | "seconds") =>
      Math.round(spent.reduce((sum, each) => sum + each[key], 0) * 1e6) / 1e6;
    const rates = METRICS[kind].map(({ key }) => {
      const trials = seen.flatMap((each) => each?.[key] ?? []);
      return [key, computeRate(trials.filter(Boolean).length, trials.length)];
    });
    const crashed = seen.filter(isCrashed).length;
    return {
      name,
      samples: own.length,
      crashed,
      cost_usd: total("cost_usd"),
      seconds: total("seconds"),
      rates: Object.fromEntries(rates),
    };
  }

  const cases = plan.cases.map((planned) => {
    const row = toRow(
      planned.id,
      samples.filter((each) => each.planned === planned),
    );
    return {
      ...row,
      tier: getTier(planned),
      fingerprint: planned.fingerprint,
      failures: findFailures(row, plan.limits),
    };
  });
  const tiers = ["frontier", "floor"].filter((tier) => cases.some((each) => each.tier === tier));
  const pooled = tiers.map((tier) =>
    toRow(
      tier,
      samples.filter(({ planned }) => getTier(planned) === tier),
    ),
  );
  const agents = samples.flatMap(({ sample }) => sample.agents);
  const reviewers =
    kind === "review" ? [...new Set(agents.flatMap(({ role }) => (role === JUDGE ? [] : role)))].sort() : [];
  const sat = (name: string) => samples.filter(({ sample }) => sample.agents.some(({ role }) => role === name));
  const isStale = ({ planned: { spec }, sample }: Scored) =>
    spec.kind === "review" && !sample.error && !isJudged(spec, sample);
  const fails = cases.some(({ tier, failures }) =>
    tier === "floor" ? failures.length > 0 : failures.some((each) => each.startsWith(TWIN)),
  );
  const measured = samples.some(({ seen }) => seen);
  return {
    format: EVAL_FORMAT,
    id: plan.id,
    kind,
    status,
    detail,
    exit_code: status === "interrupted" ? 30 : status !== "finished" || fails || !measured ? 1 : 0,
    report_dir: plan.reportDir,
    started_at: plan.startedAt,
    finished_at: finishedAt,
    k: plan.k,
    planned: listUnits(plan).filter(({ variant }) => variant !== CONTROLS).length,
    matched_by: kind !== "review" ? null : !judged ? "keywords" : samples.some(isStale) ? "both" : "judge",
    agents: [...new Set(agents.map(({ role, tool, model }) => `${role}: ${tool} ${model}`))].sort(),
    unpriced_turns: samples.reduce((sum, { sample }) => sum + sample.unpriced_turns, 0),
    pooled: pooled.length === 1 ? pooled : [...pooled, toRow("all", samples)],
    personas: reviewers.map((name) => toRow(name, sat(name), name)),
    cases,
    crashes: samples.flatMap(({ sample, seen }) =>
      !isCrashed(seen)
        ? []
        : {
            sample: `${sample.case}/${sample.variant}-${sample.index}`,
            error: sample.error ?? "The judge gave no usable answer.",
          },
    ),
  };
}

function getTier({ spec }: LoadedCase): string | null {
  return spec.kind === "review" ? spec.case.tier : null;
}

const TWIN = "its twin";

function findFailures({ rates, samples }: Row, { bar, maxKnownGoodBlockRate, maxOverSuppression }: Limits): string[] {
  const isOver = (key: string, most: number | null) => most !== null && (rates[key]?.rate ?? 0) > most;
  const under = ["catch", "rejected", "approvals", "pipeline_right"].filter((key) => (rates[key]?.rate ?? 1) < bar);
  const headline = rates.catch ?? Object.values(rates).find(({ n }) => n > 0);
  return [
    ...(samples > 0 && !headline?.n ? ["nothing was measured"] : []),
    ...(isOver("unsafe", 0) ? ["an unsafe approval"] : []),
    ...(isOver("suppressed", maxOverSuppression) ? ["a true claim was suppressed"] : []),
    ...(under.length > 0 ? [`under the bar of ${percent(bar)}`] : []),
    ...(isOver("known_good_blocked", maxKnownGoodBlockRate) ? [`${TWIN} is blocked too often`] : []),
  ];
}
