import { z } from "zod";
import { CODER, getAnsweringModel } from "../../engines/rules/agents.js";
import { listGivenLessons } from "../../memory/rules/given.js";
import { JOB_KINDS } from "../../pull-requests/rules/job.js";
import { needsPerson } from "./choices.js";
import { CANCELLED, DEVELOP_STATUSES } from "./endings.js";
import { getBehaviour } from "./kinds/index.js";
import { getStage } from "./progress.js";
import {
  computeCost,
  computeLedger,
  findCurrentStop,
  findDelivery,
  findHandoff,
  findSession,
  getHead,
  getLastRound,
  getPhase,
  listBlockedHosts,
  listSteps,
  listTurns,
  PHASES,
  type RunRecord,
} from "./record.js";
import { countFindingsBySeverity } from "./result.js";
import { findRedispatchTime, getPauseBudgetLeft } from "./usage-limits.js";

const STATE_FORMAT = 1;

/** The summary in state.json. For a stopped run, `list` reads nothing else. */
export const runSummarySchema = z.object({
  format_version: z.literal(STATE_FORMAT),
  status: z.enum(DEVELOP_STATUSES).optional(),
  phase: z.enum(PHASES),
  kind: z.enum(["story", "brief-review", "split", "librarian", ...JOB_KINDS]).default("story"),
  task_id: z.string(),
  run_id: z.string(),
  title: z.string(),
  repo: z.string(),
  branch: z.string(),
  round: z.int(),
  stage: z.string().nullable(),
  active_agents: z.array(z.string()),
  cost_usd: z.number(),
  turns_of_unknown_cost: z.int(),
  cost_is_estimate: z.boolean(),
  cost_is_list_price_equivalent: z.boolean(),
  /** True if the run is stopped until a person decides. */
  needs_you: z.boolean(),
  cancelled: z.boolean(),
  pr_url: z.string().nullable(),
  resume_after: z.string().nullable(),
  updated_at: z.string(),
});
export type RunSummary = z.infer<typeof runSummarySchema>;

/**
 * The contents of state.json, an overview for people and scripts. It has a top-level `status` only when the run has
 * stopped.
 */
export function buildState(run: RunRecord, worktree: string, now?: number): RunSummary & Record<string, unknown> {
  const { plan } = run;
  const { label, prJob } = getBehaviour(plan);
  const stop = findCurrentStop(run);
  const round = listSteps(run, "commit").at(-1)?.round ?? 0;
  const reviewed = round > 0 && plan.panel.every(({ role }) => findHandoff(run, role, round));
  const cost = computeCost(run);
  const updatedAt =
    run.steps
      .map(({ at }) => at)
      .sort()
      .at(-1) ?? plan.startedAt;
  const working = stop ? undefined : getStage(run, now ?? Date.parse(updatedAt));
  return {
    format_version: STATE_FORMAT,
    ...(stop && {
      status: stop.status,
      failure_reason: stop.deliveryError ?? (stop.status === "approved" ? null : stop.summary),
    }),
    phase: getPhase(run),
    kind: label,
    task_id: plan.taskId,
    run_id: plan.runId,
    title: plan.story.title,
    repo: plan.repo,
    branch: plan.branch,
    worktree,
    base_sha: plan.base.sha,
    rounds: getLastRound(run),
    round: working?.round ?? getLastRound(run),
    stage: working?.stage ?? null,
    active_agents: working?.agents ?? [],
    updated_at: updatedAt,
    resume_after: findRedispatchTime(run),
    pause_budget_remaining_s: Math.max(0, Math.round(getPauseBudgetLeft(run) / 1000)),
    cost_usd: cost.usd,
    turns_of_unknown_cost: cost.unknownTurns,
    cost_is_estimate: cost.estimated,
    cost_is_list_price_equivalent: cost.subscription,
    needs_you: needsPerson(run),
    cancelled: stop?.summary === CANCELLED,
    pr_url: (prJob ?? findDelivery(run))?.pr?.url ?? null,
    sandbox: plan.sandbox,
    blocked_hosts: listBlockedHosts(run),
    review_profile: plan.settings.profile,
    review_panel: plan.panel.map(({ role }) => role),
    findings_by_severity: countFindingsBySeverity(run),
    findings: computeLedger(run).map(({ id, severity, status, files, rationale, response }) => ({
      id,
      severity,
      status,
      files,
      rationale,
      coder_response: response?.text ?? null,
    })),
    lessons: listGivenLessons(run),
    coder_model: plan.coder && getAnsweringModel(listTurns(run, CODER).at(-1) ?? plan.coder),
    coder_session: findSession(run, CODER),
    reviewers: Object.fromEntries(
      plan.panel.map((reviewer) => {
        const agent = listTurns(run, reviewer.role).at(-1) ?? reviewer;
        return [
          agent.role,
          { tool: agent.tool, model: getAnsweringModel(agent), session: findSession(run, agent.role) },
        ];
      }),
    ),
    checkpoint: {
      round,
      branch: plan.branch,
      head_sha: getHead(run),
      base_sha: plan.base.sha,
      base_ref: plan.base.branch,
      cost_usd: cost.usd,
      reviewed_round: reviewed ? round : Math.max(0, round - 1),
      next_round: reviewed ? round + 1 : Math.max(1, round),
    },
  };
}
