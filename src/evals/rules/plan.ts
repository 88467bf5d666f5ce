import { z } from "zod";
import { layerSchema } from "../../config/rules/layer.js";
import { TOOLS } from "../../engines/rules/agents.js";
import { storySchema } from "../../run/rules/story.js";
import { CASE_KINDS, caseSchema } from "./case.js";

/** The version of everything in a report directory. */
export const EVAL_FORMAT = 1;

/** `validate` runs the cases' probes, and `rescore` has a judge read stored samples again. */
const EVAL_KINDS = [...CASE_KINDS, "validate", "rescore"] as const;
export type EvalKind = (typeof EVAL_KINDS)[number];

/** Changing these changes no sample, so an eval that has begun can go on under others. */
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
  /** Folders of cases, and which of them to take; all, if none is named. */
  sources: z.array(z.object({ kind: z.enum(CASE_KINDS), dir: z.string() })),
  only: z.array(z.string()),
  /** In place of the repo that a case names. */
  repo: z.string().nullable(),
  k: z.int(),
  layers: z.array(layerSchema),
  /** The panel, in place of each case's. */
  reviewers: z.array(z.string()).nullable(),
  profile: z.string().nullable(),
  judge: z.object({ tool: z.enum(TOOLS), model: z.string().nullable() }).nullable(),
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
  /** The commits of each variant, in the case's own repository. A resolve case's controls are variants too. */
  changes: z.record(z.string(), changeSchema),
});
export type PlannedCase = z.infer<typeof plannedCaseSchema>;

/** An eval's rules, fixed before its first sample. */
export const evalPlanSchema = evalRequestSchema.extend({
  id: z.string(),
  /** The same for commands that ask for the same measurement. */
  digest: z.string(),
  startedAt: z.string(),
  reportDir: z.string(),
  cases: z.array(plannedCaseSchema),
  /** Of a rescore: the report that it reads, and its samples that have findings. */
  rescoring: z.object({ dir: z.string(), keys: z.array(z.string()) }).nullable(),
  /** Of a scheduled eval: its schedule, and the report to compare with. */
  schedule: z.object({ name: z.string(), previous: z.string().nullable() }).nullable(),
});
export type EvalPlan = z.infer<typeof evalPlanSchema>;

export const BUGGY = "buggy";
export const KNOWN_GOOD = "known-good";
export const KNOWN_BAD = "known-bad";
/** The one variant of a triage or a resolve case. */
export const SAMPLE = "sample";
/** Not a sample: the check that a case is sound. */
export const CONTROLS = "controls";

/** One piece of an eval's work. Its key is the path of its file in the report directory. */
export interface Unit {
  key: string;
  planned: PlannedCase;
  variant: string;
  index: number;
}

/** In rounds, so that an eval that is cut short has measured every case about equally. */
export function listUnits({ kind, cases, k, rescoring }: Pick<EvalPlan, "kind" | "cases" | "k" | "rescoring">): Unit[] {
  const unit = (planned: PlannedCase, variant: string, index: number) => ({
    key: `${planned.id}/${variant}-${index}`,
    planned,
    variant,
    index,
  });
  const controls = kind === "validate" || kind === "resolve" ? cases.map((each) => unit(each, CONTROLS, 0)) : [];
  const round = cases.flatMap((planned) => {
    const stored = rescoring?.keys.flatMap((key) =>
      key.startsWith(`${planned.id}/`) ? key.slice(planned.id.length + 1) : [],
    );
    const variants =
      stored ?? (kind === "review" ? [BUGGY, KNOWN_GOOD].filter((variant) => variant in planned.changes) : [SAMPLE]);
    return variants.map((variant) => ({ planned, variant }));
  });
  const rounds = Array.from({ length: kind === "validate" ? 0 : k }, (_, index) =>
    round.map(({ planned, variant }) => unit(planned, variant, index)),
  );
  return [...controls, ...rounds.flat()];
}
