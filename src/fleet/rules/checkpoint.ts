import { z } from "zod";
import { CODER } from "../../engines/rules/agents.js";
import { getBehaviour } from "../../run/rules/kinds/index.js";
import { type Plan, planSchema, requestSchema } from "../../run/rules/plan.js";
import { listSteps, type RunRecord } from "../../run/rules/record.js";
import { type Step, stepSchema } from "../../run/rules/steps.js";
import { syncStateSchema } from "../../trackers/rules/sync-state.js";

/** All that another host needs to go on with a run, beside its commits. `host` alone may work on it. */
export const checkpointSchema = z.object({
  format: z.literal(1),
  host: z.string(),
  request: requestSchema,
  mirror: syncStateSchema.nullable(),
  plan: planSchema,
  steps: z.array(stepSchema),
  handoffs: z.array(z.object({ round: z.int(), role: z.string().regex(/^[\w-]+$/), text: z.string() })),
});
export type Checkpoint = z.infer<typeof checkpointSchema>;

export function getCheckpointRemote(plan: Plan): string | null {
  return getBehaviour(plan).canMove ? plan.settings.checkpointRemote : null;
}

/** The steps that hold on another host, which has no session and none of the coder's uncommitted files. */
export function portableSteps(run: RunRecord): Step[] {
  const committed = new Set(listSteps(run, "commit").map(({ round }) => round));
  return run.steps.flatMap((step): Step[] => {
    if (step.kind !== "turn") return [step];
    const isLost = step.role === CODER && step.outcome.kind !== "failed" && !committed.has(step.round);
    return isLost ? [] : [{ ...step, sessionId: null }];
  });
}

export function movedTo(host: string): string {
  return `The story has moved to the host ${host}.`;
}
