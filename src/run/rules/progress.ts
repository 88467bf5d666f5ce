import { BRIEF_REVIEW } from "../../brief-review/rules/brief.js";
import { type Check, describeCommand } from "../../checks/rules/checks.js";
import { describeResult, listTests } from "../../checks/rules/result.js";
import { type Agent, CODER } from "../../engines/rules/agents.js";
import { formatRepoName } from "../../forges/rules/ref.js";
import { describeBlocked } from "../../lib/allowlist.js";
import { clip, formatUsd, oneLine, plural } from "../../lib/text.js";
import { TRIAGE } from "../../pull-requests/rules/triage.js";
import { describeSandbox } from "../../sandbox/rules/choice.js";
import { getBehaviour } from "./kinds/index.js";
import { nextTry } from "./next-try.js";
import { awaitsBrief, getStartCommit, type Plan } from "./plan.js";
import {
  blockedHosts,
  currentWait,
  findHandoff,
  gateAt,
  getPhase,
  isPaused,
  lastRound,
  listSteps,
  type RunRecord,
} from "./record.js";
import type { Step, StepOf, WaitReason } from "./steps.js";
import { judge, skipsReview } from "./verdict.js";

export interface Stage {
  round: number;
  stage: string;
  /** The roles whose turn it is. */
  agents: string[];
}

/** What a working run is doing, read from what it has finished. */
export function getStage(run: RunRecord, now = Date.now()): Stage {
  const at = getPlainStage(run);
  const waits = at.agents.flatMap((role) => {
    const next = nextTry(run, role, at.round, now);
    return next.kind === "wait" ? `${role} waits for a usage limit until ${formatTime(next.until)}` : [];
  });
  const reason = currentWait(run)?.reason;
  const remarks = [...waits, ...(reason ? [WAITS[reason]] : []), ...(isPaused(run) ? ["pausing"] : [])];
  return { ...at, stage: [at.stage, ...remarks].join("; ") };
}

const WAITS: Record<WaitReason, string> = {
  host_ceiling: "waits at the host's cost ceiling",
  disk_full: "waits for disk space",
  forge: "waits for the forge",
};

function getPlainStage(run: RunRecord): Stage {
  const round = Math.max(1, lastRound(run));
  const hostAt = (stage: string) => ({ round, stage, agents: [] });
  const checking = (checks: Check[]) => hostAt(`checks (${checks.map(({ name }) => name).join(", ")})`);
  if (getPhase(run) === "delivering") return hostAt("delivering");
  if (awaitsBrief(run.plan)) return { round: 0, stage: "brief review", agents: [BRIEF_REVIEW] };
  const job = getBehaviour(run.plan).prJob;
  if (job?.claims.length && listSteps(run, "triage").length === 0) return { round, stage: TRIAGE, agents: [TRIAGE] };
  if (!(job?.intake && round === 1) && !listSteps(run, "commit").some((commit) => commit.round === round))
    return { round, stage: "coder", agents: [CODER] };
  const pending = gateAt(run, round).flatMap(({ check, result }) => (result ? [] : check));
  const early = pending.filter(({ stage }) => stage !== "candidate");
  if (early.length > 0) return checking(early);
  const agents = run.plan.panel.flatMap(({ role }) =>
    findHandoff(run, role, round) || skipsReview(run, role, round) ? [] : role,
  );
  if (agents.length > 0) return { round, stage: `review (${agents.join(", ")})`, agents };
  const { status } = judge(run, round);
  if (status === "continue") return { round: round + 1, stage: "coder", agents: [CODER] };
  if (status === "candidate") return checking(pending);
  return hostAt(status === "approved" ? "delivering" : "stopping");
}

export function formatTime(time: number): string {
  return `${new Date(time).toISOString().slice(0, 19).replace("T", " ")} UTC`;
}

/** The rules a run was given, a line each. */
export function describePlan(plan: Plan): string[] {
  const { prJob, start } = getBehaviour(plan);
  const agent = ({ tool, model, effort }: Agent) => [tool, model, effort].filter(Boolean).join(" ");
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
    `settings  ${plan.settingsSource}`,
    `sandbox   ${describeSandbox(plan.sandbox)}`,
    `network   ${describeNetwork(plan)}`,
    `spend     ${describeCeilings(plan.settings, plan.subscriptions)}`,
    ...(plan.coder ? [`coder     ${agent(plan.coder)}`] : []),
    `panel     ${plan.panel.map((reviewer) => `${reviewer.role} (${agent(reviewer)})`).join(", ") || "none"}`,
    ...plan.setup.commands.map((command) => `setup     ${oneLine(describeCommand(command))}`),
    `checks    ${checks.join(", ") || "none"}`,
    ...describeSkipped(plan).map((line) => `          ${line}`),
    ...plan.notices.map((notice) => `note: ${notice}`),
  ];
}

export function describeCeilings(
  { maxCostUsd, maxDailyCostUsd }: Pick<Plan["settings"], "maxCostUsd" | "maxDailyCostUsd">,
  subscriptions: readonly string[] = [],
): string {
  const upTo = (usd: number | null) => (usd === null ? "no ceiling" : `up to ${formatUsd(usd)}`);
  const note = subscriptions.length > 0 ? `; list-price equivalents for your ${subscriptions.join(" and ")} login` : "";
  return `${upTo(maxCostUsd)} for this run, and ${upTo(maxDailyCostUsd)} for this host in any 24 hours${note}`;
}

/** The profile's checks that are not run, a line each. */
export function describeSkipped({ skippedChecks }: Pick<Plan, "skippedChecks">): string[] {
  return skippedChecks.map(({ name, reason }) => `${name}: ${oneLine(reason)}`);
}

export function describeNetwork({ needs, settings }: Pick<Plan, "needs" | "settings">): string {
  const packages = needs.ecosystems.length > 0 ? [`packages for ${needs.ecosystems.join(", ")}`] : [];
  return [
    ...(settings.network === "open" ? ["every public host"] : ["the model", ...packages]),
    ...settings.networkAllow,
  ].join("; ");
}

/** A finished step, a line each. */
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
    case "commit":
      if (step.changed)
        return [
          `round ${step.round}: committed ${step.sha.slice(0, 8)}${step.by === CODER ? "" : ` (${step.by})`}`,
          ...notes,
        ];
      return step.by === CODER ? [`round ${step.round}: nothing to commit`, ...notes] : [];
    case "check":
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
      return [
        `brief review: ${step.unheld ? "only facts, appended to the story" : step.problems.length > 0 ? "no usable draft" : "drafted"}`,
      ];
    case "delivery":
      // A PR's run has dispositions, even if there are none.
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
  const changes = [
    text && `${signal === "steer" ? "guidance" : "answer"}: ${clip(oneLine(text), 160)}`,
    terms.maxRounds && `up to ${plural(terms.maxRounds, "round")}`,
    terms.maxCostUsd && `a ceiling of ${formatUsd(terms.maxCostUsd)}`,
    terms.maxCostUsd === null && "no ceiling",
    terms.openPr === false && "no PR",
    terms.prGate === false && "no PR gate",
    terms.addendum !== undefined && "the brief is approved",
    terms.networkAllow && `it may reach ${terms.networkAllow.join(", ")}`,
    terms.base && `a PR against ${terms.base}`,
    terms.image && `the image ${terms.image.image}`,
    ...(terms.swaps ?? []).map(({ tool, to }) => `${tool} now uses ${to}`),
  ].filter(Boolean);
  return [`operator: ${[signal, ...changes].join("; ")}`];
}

function describeOutcome({ role, tool, outcome }: StepOf<"turn">): string {
  if (outcome.kind === "failed") return `failed on ${tool}, ${outcome.failure}: ${clip(oneLine(outcome.message), 160)}`;
  if (outcome.kind === "invalid") return `left nothing usable: ${clip(oneLine(outcome.problems.join(" ")), 160)}`;
  if (role === CODER || !outcome.handoff) return "finished";
  return outcome.handoff.status === "LGTM" ? "LGTM" : `listed ${plural(outcome.handoff.findings.length, "finding")}`;
}

export function formatSeconds(seconds: number): string {
  if (seconds < 60) return `${seconds.toFixed(1)}s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes}m ${Math.floor(seconds % 60)}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

/** What a report says about the hosts that a run was refused. */
export function blockedLines(run: RunRecord): string[] {
  const hosts = blockedHosts(run);
  return hosts.length > 0 ? [describeBlocked(hosts)] : [];
}
