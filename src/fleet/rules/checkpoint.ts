import { z } from "zod";
import { CODER } from "../../engines/rules/agents.js";
import { getBehaviour } from "../../run/rules/kinds/index.js";
import { type Plan, planSchema, requestSchema } from "../../run/rules/plan.js";
import { listSteps, type RunRecord } from "../../run/rules/record.js";
import { type Step, stepSchema } from "../../run/rules/steps.js";
import { syncStateSchema } from "../../trackers/rules/sync-state.js";

/** Everything but the commits that another host needs to continue a run. Only `host` may work on the run. */
export const checkpointSchema = z.object({
  format: z.literal(1),
  host: z.string(),
  request: requestSchema,
  /** The state of the story's tracker sync, if it has a tracker. */
  mirror: syncStateSchema.nullable(),
  plan: planSchema,
  steps: z.array(stepSchema),
  handoffs: z.array(z.object({ round: z.int(), role: z.string().regex(/^[\w-]+$/), text: z.string() })),
});
export type Checkpoint = z.infer<typeof checkpointSchema>;

export function getCheckpointRemote(plan: Plan): string | null {
  return getBehaviour(plan).canMove ? plan.settings.checkpointRemote : null;
}

/**
 * The steps that stay valid on another host, which has neither the agents' sessions nor the coder's uncommitted files.
 */
export function listPortableSteps(run: RunRecord): Step[] {
  const committed = new Set(listSteps(run, "commit").map(({ round }) => round));
  return run.steps.flatMap((step): Step[] => {
    if (step.kind !== "turn") return [step];
    const isLost = step.role === CODER && step.outcome.kind !== "failed" && !committed.has(step.round);
    return isLost ? [] : [{ ...step, sessionId: null }];
  });
}

export function describeMove(host: string): string {
  return `The story has moved to the host ${host}.`;
}
