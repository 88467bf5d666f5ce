import { z } from "zod";
import { CODER, SEVERITIES } from "../../engines/rules/agents.js";
import type { FailureClass } from "../../engines/rules/failures.js";
import { TRIAGE, triageVerdictSchema } from "../../pull-requests/rules/triage.js";
import { CANCELLED, type Ending } from "../../run/rules/endings.js";
import { getBehaviour } from "../../run/rules/kinds/index.js";
import { blockingFindings, isOpen } from "../../run/rules/ledger.js";
import {
  computeCost,
  currentStop,
  getEpoch,
  ledgerAt,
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

/** For each expected defect, the findings that report it. `of` names the defects that it was asked about. */
const judgementSchema = z.object({
  of: z.string(),
  judge: z.string(),
  matches: z.array(z.array(z.string())).nullable(),
});
export type Judgement = z.infer<typeof judgementSchema>;

/** What one piece of an eval's work found. It is written once, and everything in a report is a fold over these. */
export const sampleSchema = z.object({
  format: z.literal(EVAL_FORMAT),
  case: z.string(),
  variant: z.string(),
  index: z.int(),
  /** Why it measured nothing. */
  error: z.string().nullable(),
  cost_usd: z.number(),
  /** Turns whose cost is not known, and not in `cost_usd`. */
  unpriced_turns: z.int(),
  seconds: z.number(),
  agents: z.array(
    z.object({ role: z.string(), tool: z.string(), model: z.string(), cost_usd: z.number(), seconds: z.number() }),
  ),
  /** Those that were left open. One that was deferred does not count. */
  findings: z.array(findingSchema).optional(),
  judgement: judgementSchema.optional(),
  verdicts: z.array(triageVerdictSchema).optional(),
  /** Whether the probes hold on the coder's first resolution and on the last; null where there is none. */
  resolution: z.object({ status: z.string(), first: z.boolean().nullable(), last: z.boolean().nullable() }).optional(),
  /** What makes a case unsound. */
  problems: z.array(z.string()).optional(),
});
export type Sample = z.infer<typeof sampleSchema>;

const THE_HOSTS: readonly FailureClass[] = [
  "usage_limited",
  "auth_failed",
  "no_credit",
  "spending_cap",
  "unknown_model",
  "disk_full",
  "transient_infra",
];

/** Whether a run has stopped for a reason that would stop every other too. Its sample is unfinished, and can go on. */
export function halts(run: RunRecord, { status, failure, summary }: Ending): boolean {
  // A process that will not start may be the sandbox's engine or this one sample, so it gets one more go.
  const isFirst = failure === "oom_or_spawn" && getEpoch(run) === 0;
  const isHosts = THE_HOSTS.some((each) => each === failure) || isFirst || /disk is full/i.test(summary);
  return status === "cost_exceeded" || status === "interrupted" || summary === CANCELLED || isHosts;
}

export function sumSpending(
  runs: readonly RunRecord[],
): Pick<Sample, "cost_usd" | "unpriced_turns" | "seconds" | "agents"> {
  const turns = runs.flatMap((run) => listSteps(run, "turn"));
  const sum = (values: number[]) => Math.round(values.reduce((total, value) => total + value, 0) * 1e6) / 1e6;
  const agents = [...new Set(turns.map(({ role }) => role))].map((role) => {
    const own = turns.filter((turn) => turn.role === role);
    const { tool = "", model = "" } = own.at(-1) ?? {};
    return {
      role,
      tool,
      model,
      cost_usd: sum(own.map(({ costUsd }) => costUsd ?? 0)),
      seconds: sum(own.map(({ seconds }) => seconds)),
    };
  });
  return {
    cost_usd: sum(runs.map((run) => computeCost(run).usd)),
    unpriced_turns: sum(runs.map((run) => computeCost(run).unknownTurns)),
    seconds: sum(agents.map(({ seconds }) => seconds)),
    agents,
  };
}

/** Why a stopped run says nothing of its agents' skill; null if it does. */
export function findCrash(run: RunRecord): string | null {
  const stop = currentStop(run);
  if (getBehaviour(run.plan).endsAfter === "triage") {
    const outcome = listTurns(run, TRIAGE).at(-1)?.outcome;
    return outcome?.kind === "done"
      ? null
      : outcome?.kind === "failed"
        ? `Triage failed with ${outcome.failure}: ${outcome.message}`
        : (stop?.summary ?? "");
  }
  // A coder that leaves its markers in has failed at the task.
  const gaveUp = stop?.status === "failed" && stop.role === CODER && !stop.failure;
  return (stop?.status === "failed" && !gaveUp) || stop?.status === "infra_failed" ? stop.summary : null;
}

export function listSampleFindings(run: RunRecord): SampleFinding[] {
  const ledger = ledgerAt(run).filter((finding) => !finding.gate && isOpen(finding));
  const blocking = new Set(blockingFindings(ledger, run.plan.panel));
  return ledger.map((finding) => {
    const { id, reviewer, severity, files, rationale } = finding;
    return { id, reviewer, severity, files, rationale, blocks: blocking.has(finding) };
  });
}
