import { z } from "zod";
import { prJobSchema } from "../../../pull-requests/rules/job.js";
import { type Behaviour, DEFAULT_BEHAVIOUR } from "./behaviour.js";
import { describePrJob } from "./pr-job.js";

/** One sample of an eval: a PR job on a repository that is built from the case. */
export const evalSampleKind = z.object({
  name: z.literal("eval-sample"),
  job: prJobSchema,
  measures: z.enum(["review", "triage", "resolve"]),
});

/** A run with no repository and no loop, in which a sample's judge or its probes run. */
export const evalAuxiliaryKind = z.object({ name: z.literal("eval-auxiliary") });

const IN_EVALS = {
  probesModels: false,
  triesChecksOnBase: false,
  usesEvalTools: true,
  // An eval that asks for lessons fixes them when it is created.
  usesMemory: false,
  waitsAtStop: false,
  stopNeedsPerson: false,
  resumeAddsRounds: false,
  canMove: false,
  // Each sample has its own repository, so without a group the spend report would have a row for each sample.
  spendGroup: { id: "evals", title: "Evals" },
} satisfies Partial<Behaviour>;

export function describeEvalSample({ job, measures }: z.infer<typeof evalSampleKind>): Behaviour {
  const behaviour = { ...describePrJob({ job }), ...IN_EVALS };
  return measures === "triage" ? { ...behaviour, endsAfter: "triage", needsJudge: false } : behaviour;
}

export function describeEvalAuxiliary(): Behaviour {
  return { ...DEFAULT_BEHAVIOUR, ...IN_EVALS };
}
