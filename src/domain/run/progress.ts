import { CODER } from "../agents.js";
import { describeCommand } from "../gate/checks.js";
import { describeResult } from "../gate/result.js";
import { clip, oneLine, plural } from "../text.js";
import { judge, skipsPanel } from "../verdict.js";
import type { Plan } from "./plan.js";
import { formatUsd, gateAt, handoffOf, lastRound, phaseOf, type RunRecord, stepsOf } from "./record.js";
import type { Step, StepOf } from "./steps.js";

/** What a working run is doing, read from what it has finished. */
export function stageOf(run: RunRecord): { round: number; stage: string } {
  const round = Math.max(1, lastRound(run));
  if (phaseOf(run) === "delivering") return { round, stage: "delivering" };
  if (!stepsOf(run, "commit").some((commit) => commit.round === round)) return { round, stage: "coder" };
  const pending = gateAt(run, round).flatMap(({ check, result }) => (result ? [] : check));
  const early = pending.filter(({ stage }) => stage !== "candidate");
  if (early.length > 0) return { round, stage: `checks (${early.map(({ name }) => name).join(", ")})` };
  const reviewing = run.plan.panel.filter(({ role }) => !handoffOf(run, role, round));
  if (reviewing.length > 0 && !skipsPanel(run, round))
    return { round, stage: `review (${reviewing.map(({ role }) => role).join(", ")})` };
  const { status } = judge(run, round);
  if (status === "continue") return { round: round + 1, stage: "coder" };
  if (status === "candidate") return { round, stage: `checks (${pending.map(({ name }) => name).join(", ")})` };
  return { round, stage: status === "approved" ? "delivering" : "stopping" };
}

/** The rules a run was given, a line each. */
export function describePlan(plan: Plan): string[] {
  const agent = ({ tool, model, effort }: Plan["coder"]) => [tool, model, effort].filter(Boolean).join(" ");
  const checks = plan.checks.map(({ name, required }) => (required ? name : `${name} (informational)`));
  return [
    `story     ${plan.story.title} (criteria: ${plan.story.criteria.length})`,
    `branch    ${plan.branch}, from ${plan.base.branch} at ${plan.base.sha.slice(0, 8)}`,
    `settings  ${plan.settingsSource}`,
    `sandbox   ${plan.sandbox.kind === "docker" ? `docker, image ${plan.sandbox.image}` : "bwrap (bubblewrap)"}`,
    `coder     ${agent(plan.coder)}`,
    `panel     ${plan.panel.map((reviewer) => `${reviewer.role} (${agent(reviewer)})`).join(", ") || "none"}`,
    ...plan.setup.commands.map((command) => `setup     ${oneLine(describeCommand(command))}`),
    `checks    ${checks.join(", ") || "none"}`,
    ...plan.notices.map((notice) => `note: ${notice}`),
  ];
}

/** A finished step, a line each. */
export function describeStep(step: Step): string[] {
  const notes = "notices" in step ? step.notices.map((notice) => `note: ${notice}`) : [];
  switch (step.kind) {
    case "turn": {
      const cost = step.costUsd === null ? "cost unknown" : formatUsd(step.costUsd);
      return [`round ${step.round}: ${step.role} ${describeOutcome(step)} (${formatSeconds(step.seconds)}, ${cost})`];
    }
    case "commit":
      if (step.changed)
        return [
          `round ${step.round}: committed ${step.sha.slice(0, 8)}${step.by === CODER ? "" : ` (${step.by})`}`,
          ...notes,
        ];
      return step.by === CODER ? [`round ${step.round}: nothing to commit`] : [];
    case "check":
      return [`round ${step.round}: check ${step.name} ${describeResult(step)} (${formatSeconds(step.seconds)})`];
    case "delivery":
      return [...(step.pr ? [`${step.pr.adopted ? "adopted" : "opened"} ${step.pr.url}`] : []), ...notes];
    case "stop":
    case "decision":
      return [];
  }
}

function describeOutcome({ role, outcome }: StepOf<"turn">): string {
  if (outcome.kind === "failed") return `failed, ${outcome.failure}: ${clip(oneLine(outcome.message), 160)}`;
  if (outcome.kind === "invalid") return `left nothing usable: ${clip(oneLine(outcome.problems.join(" ")), 160)}`;
  if (role === CODER || !outcome.handoff) return "finished";
  return outcome.handoff.status === "LGTM" ? "LGTM" : `listed ${plural(outcome.handoff.findings.length, "finding")}`;
}

export function formatSeconds(seconds: number): string {
  if (seconds < 60) return `${seconds.toFixed(1)}s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes}m ${Math.floor(seconds % 60)}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}
