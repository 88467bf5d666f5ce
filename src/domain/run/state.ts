import { CODER } from "../agents.js";
import { RUN_FORMAT } from "./plan.js";
import {
  costOf,
  currentStop,
  handoffOf,
  headAt,
  lastRound,
  ledgerAt,
  phaseOf,
  type RunRecord,
  stepsOf,
  turnsOf,
} from "./record.js";
import { findingsBySeverity } from "./result.js";

/** state.json: a run at a glance, for people and scripts. A top-level `status` means that the run has stopped. */
export function stateOf(run: RunRecord, worktree: string): Record<string, unknown> {
  const { plan } = run;
  const stop = currentStop(run);
  const round = stepsOf(run, "commit").at(-1)?.round ?? 0;
  const reviewed = round > 0 && plan.panel.every(({ role }) => handoffOf(run, role, round));
  const sessionOf = (role: string) => turnsOf(run, role).at(-1)?.sessionId ?? null;
  const cost = costOf(run);
  return {
    format_version: RUN_FORMAT,
    ...(stop && {
      status: stop.status,
      failure_reason: stop.deliveryError ?? (stop.status === "approved" ? null : stop.summary),
    }),
    phase: phaseOf(run),
    task_id: plan.taskId,
    run_id: plan.runId,
    title: plan.story.title,
    branch: plan.branch,
    worktree,
    base_sha: plan.base.sha,
    rounds: lastRound(run),
    cost_usd: cost.usd,
    turns_of_unknown_cost: cost.unknownTurns,
    pr_url: stepsOf(run, "delivery")[0]?.pr?.url ?? null,
    sandbox: plan.sandbox,
    review_profile: plan.settings.profile,
    review_panel: plan.panel.map(({ role }) => role),
    findings_by_severity: findingsBySeverity(run),
    findings: ledgerAt(run).map(({ id, severity, status, files, rationale, response }) => ({
      id,
      severity,
      status,
      files,
      rationale,
      coder_response: response?.text ?? null,
    })),
    coder_session: sessionOf(CODER),
    reviewers: Object.fromEntries(
      plan.panel.map(({ role, tool, model }) => [role, { tool, model, session: sessionOf(role) }]),
    ),
    checkpoint: {
      round,
      branch: plan.branch,
      head_sha: headAt(run),
      base_sha: plan.base.sha,
      base_ref: plan.base.branch,
      cost_usd: cost.usd,
      reviewed_round: reviewed ? round : Math.max(0, round - 1),
      next_round: reviewed ? round + 1 : Math.max(1, round),
    },
  };
}
