import { BRIEF_REVIEW } from "../../brief-review/rules/brief.js";
import { type Check, describeCommand, runsBeforeReview } from "../../checks/rules/checks.js";
import { describeResult, listTests } from "../../checks/rules/result.js";
import { isEvidenceCheck } from "../../config/rules/check-names.js";
import { type Agent, CODER } from "../../engines/rules/agents.js";
import { PLANNER, PLANNER_ROUND } from "../../epics/split/rules/role.js";
import { formatRepoName } from "../../forges/rules/ref.js";
import { describeBlocked } from "../../lib/allowlist.js";
import { clip, formatUsd, plural, toOneLine } from "../../lib/text.js";
import { LIBRARIAN, LIBRARIAN_ROUND } from "../../memory/rules/material.js";
import { TRIAGE } from "../../pull-requests/rules/triage.js";
import { describeSandbox } from "../../sandbox/rules/choice.js";
import { getBehaviour } from "./kinds/index.js";
import { decideNextTry } from "./next-try.js";
import { awaitsBrief, getStartCommit, type Plan } from "./plan.js";
import {
  findCurrentWait,
  findHandoff,
  getGate,
  getLastRound,
  getPhase,
  isPaused,
  listBlockedHosts,
  listSteps,
  type RunRecord,
} from "./record.js";
import { skipsReview } from "./skipped-reviews.js";
import type { Step, StepOf, WaitReason } from "./steps.js";
import { judge } from "./verdict.js";

interface Stage {
  round: number;
  stage: string;
  /** The roles whose turn it is. */
  agents: string[];
}

/** What a working run is doing now, derived from the steps that it has finished. */
export function getStage(run: RunRecord, now = Date.now()): Stage {
  const { round, stage, agents } = getPlainStage(run);
  const parts = [stage];
  for (const role of agents) {
    const next = decideNextTry(run, role, round, now);
    if (next.kind === "wait") parts.push(`${role} waits for a usage limit until ${formatTime(next.until)}`);
  }
  const reason = findCurrentWait(run)?.reason;
  if (reason) parts.push(WAITS[reason]);
  if (isPaused(run)) parts.push("pausing");
  return { round, stage: parts.join("; "), agents };
}

const WAITS: Record<WaitReason, string> = {
  host_ceiling: "waits at the host's cost ceiling",
  disk_full: "waits for disk space",
  forge: "waits for the forge",
};

function getPlainStage(run: RunRecord): Stage {
  const round = Math.max(1, getLastRound(run));
  const toHostStage = (stage: string) => ({ round, stage, agents: [] });
  const toCheckStage = (checks: Check[]) => toHostStage(`checks (${checks.map(({ name }) => name).join(", ")})`);
  if (getPhase(run) === "delivering") return toHostStage("delivering");
  if (awaitsBrief(run.plan)) return { round: 0, stage: "brief review", agents: [BRIEF_REVIEW] };
  const { prJob: job, endsAfter } = getBehaviour(run.plan);
  if (endsAfter === "planning") return { round: PLANNER_ROUND, stage: PLANNER, agents: [PLANNER] };
  if (endsAfter === "learning") return { round: LIBRARIAN_ROUND, stage: LIBRARIAN, agents: [LIBRARIAN] };
  if (job?.claims.length && listSteps(run, "triage").length === 0) return { round, stage: TRIAGE, agents: [TRIAGE] };
  if (!(job?.intake && round === 1) && !listSteps(run, "commit").some((commit) => commit.round === round))
    return { round, stage: "coder", agents: [CODER] };
  const pending = getGate(run, round).flatMap(({ check, result }) => (result ? [] : check));
  const early = pending.filter(runsBeforeReview);
  const beforeEvidence = early.filter(({ stage }) => stage !== "evidence");
  if (early.length > 0) return toCheckStage(beforeEvidence.length > 0 ? beforeEvidence : early);
  const agents = run.plan.panel.flatMap(({ role }) =>
    findHandoff(run, role, round) || skipsReview(run, role, round) ? [] : role,
  );
  if (agents.length > 0) return { round, stage: `review (${agents.join(", ")})`, agents };
  const late = pending.filter(({ stage }) => stage !== "candidate");
  if (late.length > 0) return toCheckStage(late);
  const { status } = judge(run, round);
  if (status === "continue") return { round: round + 1, stage: "coder", agents: [CODER] };
  if (status === "candidate") return toCheckStage(pending);
  return toHostStage(status === "approved" ? "delivering" : "stopping");
}

export function formatTime(time: number): string {
  return `${new Date(time).toISOString().slice(0, 19).replace("T", " ")} UTC`;
}

/** Describes a run's plan as lines of text. */
export function describePlan(plan: Plan): string[] {
  const { prJob, start } = getBehaviour(plan);
  const describeAgent = ({ tool, model, effort }: Agent) => [tool, model, effort].filter(Boolean).join(" ");
  const checks = plan.checks.map(({ name, required }) => (required ? name : `${name} (informational)`));
  return [
    `story     ${plan.story.title} (criteria: ${plan.story.criteria.length})`,
    prJob
      ? `change    ${prJob.headRef} at ${prJob.head.slice(0, 8)}, against ${plan.base.branch} at ${plan.base.sha.slice(0, 8)}`
      : `branch    ${plan.branch}, from ${start?.branch ?? plan.base.branch} at ${getStartCommit(plan).slice(0, 8)}`,
    ...(plan.forge?.fork && !prJob
      ? [
          `upstream  ${formatRepoName(plan.forge)} has the base and gets the PR; the branch goes to ${formatRepoName(plan.forge.fork)}`,
        ]
      : []),
    ...(plan.epic ? [`epic      ${plan.epic.title} (${plan.epic.id})`] : []),
    `settings  ${plan.settingsSource}`,
    `sandbox   ${describeSandbox(plan.sandbox)}`,
    `network   ${describeNetwork(plan)}`,
    `spend     ${describeCeilings(plan.settings, plan.subscriptions)}`,
    ...(plan.coder ? [`coder     ${describeAgent(plan.coder)}`] : []),
    `panel     ${plan.panel.map((reviewer) => `${reviewer.role} (${describeAgent(reviewer)})`).join(", ") || "none"}`,
    ...plan.setup.commands.map((command) => `setup     ${toOneLine(describeCommand(command))}`),
    `checks    ${checks.join(", ") || "none"}`,
    ...describeSkipped(plan).map((line) => `          ${line}`),
    ...plan.notices.map((notice) => `note: ${notice}`),
  ];
}

export function describeCeilings(
  { maxCostUsd, maxDailyCostUsd }: Pick<Plan["settings"], "maxCostUsd" | "maxDailyCostUsd">,
  subscriptions: readonly string[] = [],
): string {
  const describeCeiling = (usd: number | null) => (usd === null ? "no ceiling" : `up to ${formatUsd(usd)}`);
  const note = subscriptions.length > 0 ? `; list-price equivalents for your ${subscriptions.join(" and ")} login` : "";
  const forRun = describeCeiling(maxCostUsd);
  const forHost = describeCeiling(maxDailyCostUsd);
  return `${forRun} for this run, and ${forHost} for this host in any 24 hours${note}`;
}

/** The profile's checks that are not run, a line each. */
export function describeSkipped({ skippedChecks }: Pick<Plan, "skippedChecks">): string[] {
  return skippedChecks.map(({ name, reason }) => `${name}: ${toOneLine(reason)}`);
}

export function describeNetwork({ needs, settings }: Pick<Plan, "needs" | "settings">): string {
  const packages = needs.ecosystems.length > 0 ? [`packages for ${needs.ecosystems.join(", ")}`] : [];
  return [
    ...(settings.network === "open" ? ["every public host"] : ["the model", ...packages]),
    ...settings.networkAllow,
  ].join("; ");
}

/** Describes a finished step as lines of text. */
export function describeStep(step: Step): string[] {
  const blocked = "blocked" in step && step.blocked?.length ? [describeBlocked(step.blocked)] : [];
  const notes = ("notices" in step ? step.notices : blocked).map((notice) => `note: ${notice}`);
  switch (step.kind) {
    case "probe":
      return [
        step.answeredBy
          ? `model: ${step.tool} answers with ${step.answeredBy}`
          : `model: a test request to ${step.tool} ${step.model} failed, ${step.failure}: ${clip(step.message ?? "", 160)}`,
      ];
    case "turn": {
      const cost =
        step.costUsd === null ? "cost unknown" : formatUsd(step.costUsd) + (step.estimated ? " estimated" : "");
      return [
        `round ${step.round}: ${step.role} ${describeOutcome(step)} (${formatSeconds(step.seconds)}, ${cost})`,
        ...notes,
      ];
    }
    case "commit": {
      if (!step.changed) return step.by === CODER ? [`round ${step.round}: nothing to commit`, ...notes] : [];
      const author = step.by === CODER ? "" : ` (${step.by})`;
      return [`round ${step.round}: committed ${step.sha.slice(0, 8)}${author}`, ...notes];
    }
    case "check":
      // Several checks would give the same reason for measuring nothing, so `proof` speaks for those that ran nothing.
      if (
        isEvidenceCheck(step.name) &&
        step.seconds === 0 &&
        (step.outcome === "n_a" || (step.outcome === "not_measured" && step.name !== "proof"))
      )
        return [];
      return [
        `round ${step.round}: check ${step.name} ${describeResult(step)} (${formatSeconds(step.seconds)})`,
        ...listTests(step.testResults).map(({ meaning, tests }) => `  ${meaning}: ${clip(tests.join("; "), 300)}`),
        ...notes,
      ];
    case "triage":
      return step.verdicts.map(({ id, verdict, evidence }) =>
        `round ${step.round}: ${id} ${verdict} ${evidence}`.trim(),
      );
    case "brief":
      if (step.unheld) return ["brief review: only facts, appended to the story"];
      return [`brief review: ${step.problems.length > 0 ? "no usable draft" : "drafted"}`];
    case "lessons": {
      const about = step.round === 0 ? "the story" : "the changed files";
      const ids = step.lessons.map(({ id }) => id).join(", ");
      return [...(ids ? [`memory: ${plural(step.lessons.length, "lesson")} for ${about} (${ids})`] : []), ...notes];
    }
    case "delivery":
      // Only a PR job's delivery has a list of dispositions, although the list may be empty.
      if (step.dispositions) return [...(step.pushed ? [`pushed ${step.pushed.slice(0, 8)}`] : []), ...notes];
      return [...(step.pr ? [`${step.pr.adopted ? "adopted" : "opened"} ${step.pr.url}`] : []), ...notes];
    case "order":
      return describeCommandStep(step);
    case "decision":
      return step.automatic ? ["re-dispatched after a usage limit"] : [];
    case "wait":
      return [step.reason ? `waiting: ${step.message}` : "the wait is over"];
    case "stop":
      return [];
  }
}

function describeCommandStep({ signal, text, terms }: StepOf<"order">): string[] {
  const parts: string[] = [signal];
  if (text) parts.push(`${signal === "steer" ? "guidance" : "answer"}: ${clip(toOneLine(text), 160)}`);
  if (terms.maxRounds) parts.push(`up to ${plural(terms.maxRounds, "round")}`);
  if (terms.maxCostUsd) parts.push(`a ceiling of ${formatUsd(terms.maxCostUsd)}`);
  if (terms.maxCostUsd === null) parts.push("no ceiling");
  if (terms.openPr === false) parts.push("no PR");
  if (terms.prGate === false) parts.push("no PR gate");
  if (terms.addendum !== undefined) parts.push("the brief is approved");
  if (terms.networkAllow) parts.push(`it may reach ${terms.networkAllow.join(", ")}`);
  if (terms.base) parts.push(`a PR against ${terms.base}`);
  if (terms.image) parts.push(`the image ${terms.image.image}`);
  for (const { tool, to } of terms.swaps ?? []) parts.push(`${tool} now uses ${to}`);
  return [`operator: ${parts.join("; ")}`];
}

function describeOutcome({ role, tool, outcome }: StepOf<"turn">): string {
  if (outcome.kind === "failed")
    return `failed on ${tool}, ${outcome.failure}: ${clip(toOneLine(outcome.message), 160)}`;
  if (outcome.kind === "invalid") return `was sent back: ${clip(toOneLine(outcome.problems.join(" ")), 160)}`;
  if (role === CODER || !outcome.handoff) return "finished";
  return outcome.handoff.status === "LGTM" ? "LGTM" : `listed ${plural(outcome.handoff.findings.length, "finding")}`;
}

export function formatSeconds(seconds: number): string {
  if (seconds < 60) return `${seconds.toFixed(1)}s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes}m ${Math.floor(seconds % 60)}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

/** The lines of a report about the hosts that the proxy blocked. */
export function describeBlockedHosts(run: RunRecord): string[] {
  const hosts = listBlockedHosts(run);
  return hosts.length > 0 ? [describeBlocked(hosts)] : [];
}
