import { z } from "zod";
import { layerSchema } from "../../config/rules/layer.js";
import { TOOLS } from "../../engines/rules/agents.js";
import { givenLessonSchema } from "../../memory/rules/lesson.js";
import { storySchema } from "../../run/rules/story.js";
import { CASE_KINDS, caseSchema } from "./case.js";

/** The format version of every file in a report directory. */
export const EVAL_FORMAT = 1;

/** `validate` runs the cases' probes, and `rescore` has a judge read stored samples again. */
const EVAL_KINDS = [...CASE_KINDS, "validate", "rescore"] as const;
export type EvalKind = (typeof EVAL_KINDS)[number];

/** These do not affect any sample, so an unfinished eval can be continued with different values. */
const limitsSchema = z.object({
  concurrency: z.int(),
  maxCostUsd: z.number().nullable(),
  bar: z.number(),
  maxKnownGoodBlockRate: z.number().nullable(),
  maxOverSuppression: z.number(),
});
export type Limits = z.infer<typeof limitsSchema>;

export const evalRequestSchema = z.object({
  format: z.literal(EVAL_FORMAT),
  kind: z.enum(EVAL_KINDS),
  /** The folders of cases. `only` names the cases to use, and is empty for all of them. */
  sources: z.array(z.object({ kind: z.enum(CASE_KINDS), dir: z.string() })),
  only: z.array(z.string()),
  /** A checkout to use instead of the one that each case names. */
  repo: z.string().nullable(),
  k: z.int(),
  layers: z.array(layerSchema),
  /** Reviewers to use instead of those that each case names. */
  reviewers: z.array(z.string()).nullable(),
  profile: z.string().nullable(),
  judge: z.object({ tool: z.enum(TOOLS), model: z.string().nullable() }).nullable(),
  /** Whether the agents get the lessons of each case's repository. */
  memory: z.boolean().default(false),
  limits: limitsSchema,
});
export type EvalRequest = z.infer<typeof evalRequestSchema>;

const caseRecordSchema = z.object({
  id: z.string(),
  dir: z.string(),
  fingerprint: z.string(),
  spec: caseSchema,
  story: storySchema,
});
export type LoadedCase = z.infer<typeof caseRecordSchema>;

const changeSchema = z.object({ base: z.string(), head: z.string(), fork: z.string() });

const plannedCaseSchema = caseRecordSchema.extend({
  /** Each variant's commits in the built repository. A resolve case's known-good and known-bad merges are included. */
  changes: z.record(z.string(), changeSchema),
  /** Every variant gets the same ones. */
  lessons: z.array(givenLessonSchema).optional(),
});
export type PlannedCase = z.infer<typeof plannedCaseSchema>;

/** Everything that defines an eval. It is written to eval.json before the first sample is taken. */
export const evalPlanSchema = evalRequestSchema.extend({
  id: z.string(),
  /** Equal for evals that measure the same thing. */
  digest: z.string(),
  startedAt: z.string(),
  reportDir: z.string(),
  cases: z.array(plannedCaseSchema),
  /** For a rescore: the report directory that it reads, and the keys of the samples that have findings. */
  rescoring: z.object({ dir: z.string(), keys: z.array(z.string()) }).nullable(),
  /** For a scheduled eval: its schedule's name, and the report directory to compare with. */
  schedule: z.object({ name: z.string(), previous: z.string().nullable() }).nullable(),
});
export type EvalPlan = z.infer<typeof evalPlanSchema>;

export const BUGGY = "buggy";
export const KNOWN_GOOD = "known-good";
export const KNOWN_BAD = "known-bad";
/** The only variant of a triage or resolve case. */
export const SAMPLE = "sample";
/** A pseudo-variant that stands for the check that a case is sound. */
export const CONTROLS = "controls";

/** Whether an eval measures agents and writes a report, which a validation and a rescore do not. */
export function hasReport({ kind }: Pick<EvalPlan, "kind">): boolean {
  return kind !== "validate" && kind !== "rescore";
}

export function isControl({ variant }: { variant: string }): boolean {
  return variant === CONTROLS;
}

/** The path of a sample's file in the report directory, without its extension. */
export function toSampleKey({ case: id, variant, index }: { case: string; variant: string; index: number }): string {
  return `${id}/${variant}-${index}`;
}

/** One piece of an eval's work: a sample to take, or a case to check. */
export interface Unit {
  key: string;
  planned: PlannedCase;
  variant: string;
  index: number;
}

type Workload = Pick<EvalPlan, "kind" | "cases" | "k" | "rescoring">;

/** Lists all of an eval's work: first the checks of its cases, and then its samples. */
export function listUnits(plan: Workload): Unit[] {
  const checked = plan.kind === "validate" || plan.kind === "resolve" ? plan.cases : [];
  return [...checked.map((planned) => toUnit(planned, CONTROLS, 0)), ...listSampleUnits(plan)];
}

/** Lists the samples in `k` passes over the cases, so that an eval that stops early has measured them about equally. */
export function listSampleUnits({ kind, cases, k, rescoring }: Workload): Unit[] {
  if (kind === "validate") return [];
  function listVariants({ id, changes }: PlannedCase): string[] {
    // In a rescore, each stored sample is a variant for the judge to read.
    if (rescoring)
      return rescoring.keys.filter((key) => key.startsWith(`${id}/`)).map((key) => key.slice(id.length + 1));
    return kind === "review" ? [BUGGY, KNOWN_GOOD].filter((variant) => variant in changes) : [SAMPLE];
  }
  const pass = cases.flatMap((planned) => listVariants(planned).map((variant) => ({ planned, variant })));
  return Array.from({ length: k }, (_, index) =>
    pass.map(({ planned, variant }) => toUnit(planned, variant, index)),
  ).flat();
}

function toUnit(planned: PlannedCase, variant: string, index: number): Unit {
  return { key: toSampleKey({ case: planned.id, variant, index }), planned, variant, index };
}
