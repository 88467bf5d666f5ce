import type { Host } from "../../run/context.js";
import { runEnded } from "../../run/endings.js";
import { listWorkspaceMounts } from "../../run/sandbox-jobs.js";
import { render } from "../../turns/prompts/render.js";
import { buildTurnView, readContextFiles } from "../../turns/prompts/views.js";
import { reviewTree } from "../../turns/reviewer-turn.js";
import { takeTurn } from "../../turns/take-turn.js";
import type { RunRef, TurnProgress } from "../../workflows/contract.js";
import { parseSplitPlan } from "./rules/plan.js";
import { PLANNER, PLANNER_ROUND } from "./rules/role.js";

/** One read-only turn that cuts a story into an epic. A plan that does not hold is sent back. */
export async function plannerTurn(host: Host, ref: RunRef): Promise<TurnProgress> {
  const context = await host.openRunContext(ref);
  const { settings, story } = context.plan;
  const turn = await takeTurn(context, PLANNER_ROUND, {
    name: PLANNER,
    timeoutSeconds: settings.coderTimeout,
    services: [],
    workspace: async () => listWorkspaceMounts(context, await reviewTree(context, PLANNER_ROUND), { writable: false }),
    brief: async (run, attempt) => ({
      prompt: render(PLANNER, buildTurnView(run, PLANNER, PLANNER_ROUND, attempt)),
      context: await readContextFiles(context, run, PLANNER_ROUND),
    }),
    async accept(_, written) {
      const problems = "problem" in written ? [written.problem] : parseSplitPlan(written.text, story).problems;
      return problems.length > 0 ? { kind: "invalid", problems } : { kind: "done", handoff: null };
    },
  });
  if (turn.wait) return turn;
  throw runEnded({ status: "unchanged", summary: "The planner has split the story." });
}
