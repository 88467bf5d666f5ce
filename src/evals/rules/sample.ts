import { z } from "zod";
import { CODER, SEVERITIES } from "../../engines/rules/agents.js";
import type { FailureClass } from "../../engines/rules/failures.js";
import { TRIAGE, triageVerdictSchema } from "../../pull-requests/rules/triage.js";
import { CANCELLED, type Ending } from "../../run/rules/endings.js";
import { getBehaviour } from "../../run/rules/kinds/index.js";
import { filterBlocking, isOpen } from "../../run/rules/ledger.js";
import {
  computeCost,
  computeLedger,
  findCurrentStop,
  getEpoch,
  listSteps,
  listTurns,
  type RunRecord,
} from "../../run/rules/record.js";
import { EVAL_FORMAT } from "./plan.js";

const findingSchema = z.object({
  id: z.string(),
  reviewer: z.string(),
  severity: z.enum(SEVERITIES),
  files: z.array(z.string()),
  rationale: z.string(),
  blocks: z.boolean(),
});
export type SampleFinding = z.infer<typeof findingSchema>;

/**
 * A judge's answer. `matches` lists the findings that report each expected defect, and is null if the answer was
 * unusable. `of` is a digest of the defects that the judge was asked about.
 */
const judgementSchema = z.object({
  of: z.string(),
  judge: z.string(),
  matches: z.array(z.array(z.string())).nullable(),
});
export type Judgement = z.infer<typeof judgementSchema>;

/** The result of one sample. It is written once, and a report is computed entirely from these files. */
export const sampleSchema = z.object({
  format: z.literal(EVAL_FORMAT),
  case: z.string(),
  variant: z.string(),
  index: z.int(),
  /** Why the sample crashed, or null if it did not. */
  error: z.string().nullable(),
  cost_usd: z.number(),
  /** The number of turns whose cost is unknown, and therefore not in `cost_usd`. */
  unpriced_turns: z.int(),
  seconds: z.number(),
  agents: z.array(
    z.object({ role: z.string(), tool: z.string(), model: z.string(), cost_usd: z.number(), seconds: z.number() }),
  ),
  /** The findings that were left open. Deferred ones are not included. */
  findings: z.array(findingSchema).optional(),
  judgement: judgementSchema.optional(),
  verdicts: z.array(triageVerdictSchema).optional(),
  /** Whether the probes pass on the coder's first resolution and on its last. Null if it made none. */
  resolution: z.object({ status: z.string(), first: z.boolean().nullable(), last: z.boolean().nullable() }).optional(),
  /** For the check of a case: what is wrong with the case. */
  problems: z.array(z.string()).optional(),
});
export type Sample = z.infer<typeof sampleSchema>;

const HOST_FAILURES: readonly FailureClass[] = [
  "usage_limited",
  "auth_failed",
  "no_credit",
  "spending_cap",
  "unknown_model",
  "disk_full",
  "transient_infra",
];

/** Whether a run stopped for a reason that would stop every other sample too. Its sample can be continued later. */
export function haltsEval(run: RunRecord, { status, failure, summary }: Ending): boolean {
  // A process that fails to start may be the host's fault or this sample's, so it gets one more try.
  const isFirstSpawnFailure = failure === "oom_or_spawn" && getEpoch(run) === 0;
  const isHostFailure =
    HOST_FAILURES.some((each) => each === failure) || isFirstSpawnFailure || /disk is full/i.test(summary);
  return status === "cost_exceeded" || status === "interrupted" || summary === CANCELLED || isHostFailure;
}

/** Adds up one field of the items, rounded to six decimal places. */
export function sumField<Key extends string>(items: readonly Record<Key, number | null>[], key: Key): number {
  return Math.round(items.reduce((total, item) => total + (item[key] ?? 0), 0) * 1e6) / 1e6;
}

export function sumSpending(
  runs: readonly RunRecord[],
): Pick<Sample, "cost_usd" | "unpriced_turns" | "seconds" | "agents"> {
  const turns = runs.flatMap((run) => listSteps(run, "turn"));
  const agents = [...new Set(turns.map(({ role }) => role))].map((role) => {
    const own = turns.filter((turn) => turn.role === role);
    const { tool = "", model = "" } = own.at(-1) ?? {};
    return { role, tool, model, cost_usd: sumField(own, "costUsd"), seconds: sumField(own, "seconds") };
  });
  const costs = runs.map((run) => computeCost(run));
  return {
    cost_usd: sumField(costs, "usd"),
    unpriced_turns: sumField(costs, "unknownTurns"),
    seconds: sumField(agents, "seconds"),
    agents,
  };
}

/** Returns the reason if a run crashed, so that it says nothing about its agents' skill. Otherwise returns null. */
export function findCrash(run: RunRecord): string | null {
  const stop = findCurrentStop(run);
  if (getBehaviour(run.plan).endsAfter === "triage") {
    const outcome = listTurns(run, TRIAGE).at(-1)?.outcome;
    if (outcome?.kind === "failed") return `Triage failed with ${outcome.failure}: ${outcome.message}`;
    return outcome?.kind === "done" ? null : (stop?.summary ?? "");
  }
  // A coder that leaves conflict markers behind has failed the task, which is a result and not a crash.
  const gaveUp = stop?.status === "failed" && stop.role === CODER && !stop.failure;
  return (stop?.status === "failed" && !gaveUp) || stop?.status === "infra_failed" ? stop.summary : null;
}

export function listSampleFindings(run: RunRecord): SampleFinding[] {
  const ledger = computeLedger(run).filter((finding) => !finding.gate && isOpen(finding));
  const blocking = new Set(filterBlocking(ledger, run.plan.panel));
  return ledger.map((finding) => {
    const { id, reviewer, severity, files, rationale } = finding;
    return { id, reviewer, severity, files, rationale, blocks: blocking.has(finding) };
  });
}
