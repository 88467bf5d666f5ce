import type { Check } from "../../checks/rules/checks.js";
import { applyCheck } from "../../checks/rules/ledger.js";
import { CODER } from "../../engines/rules/agents.js";
import { MAX_BLOCKED } from "../../lib/allowlist.js";
import type { Decision, Ending } from "./endings.js";
import type { Handoff } from "./handoff/parse.js";
import { applyResponses, applyReview, dropAnsweredQuestions, type Ledger } from "./ledger.js";
import { applyPlanChanges, getStartCommit, type Plan } from "./plan.js";
import { getStepName, type Step, type StepOf } from "./steps.js";

/** What happened in a run so far: its plan, as the operator has amended it, and its steps in order. */
export interface RunRecord {
  plan: Plan;
  steps: readonly Step[];
}

export function buildRecord(plan: Plan, steps: readonly Step[]): RunRecord {
  const run = { plan, steps: sortSteps(plan, steps) };
  const addenda = listSteps(run, "brief")
    .filter(({ unheld }) => unheld)
    .map(({ draft }) => ({ addendum: draft }));
  const changes = listSteps(run, "order").map(({ terms }) => terms);
  return { ...run, plan: [...addenda, ...changes].reduce(applyPlanChanges, plan) };
}

export function listSteps<Kind extends Step["kind"]>(run: RunRecord, kind: Kind): StepOf<Kind>[] {
  return run.steps.filter((step): step is StepOf<Kind> => step.kind === kind);
}

export function listTurns(run: RunRecord, role: string, round?: number): StepOf<"turn">[] {
  return listSteps(run, "turn").filter((turn) => turn.role === role && (round === undefined || turn.round === round));
}

/** The session that the role's next turn continues. */
export function findSession(run: RunRecord, role: string): string | null {
  return listTurns(run, role).at(-1)?.sessionId ?? null;
}

/** The role's handoff for a round: undefined until its turn is done, null if the coder wrote none. */
export function findHandoff(run: RunRecord, role: string, round: number): Handoff | null | undefined {
  const outcome = listTurns(run, role, round).at(-1)?.outcome;
  return outcome?.kind === "done" ? outcome.handoff : undefined;
}

/** The latest round with a recorded turn or check, or 0. */
export function getLastRound(run: RunRecord): number {
  return Math.max(listSteps(run, "turn").at(-1)?.round ?? 0, getLastGateRound(run));
}

/** The branch's head at the end of a round. */
export function getHead(run: RunRecord, round = Infinity): string {
  return listSteps(run, "commit").findLast((commit) => commit.round <= round)?.sha ?? getStartCommit(run.plan);
}

/** The commits that may be published, which excludes any that adds a credential. */
export function listCommits(run: RunRecord): string[] {
  return listSteps(run, "commit").flatMap(({ changed, withheld, sha }) => (changed && !withheld ? sha : []));
}

/** The credential that keeps the run's head from being pushed, if there is one. */
export function findWithheldReason(run: RunRecord): string | undefined {
  return listSteps(run, "commit").findLast(({ changed }) => changed)?.withheld;
}

/** The scratch files that the coder left in its last commit. */
export function listScratchFiles(run: RunRecord): string[] {
  return listSteps(run, "commit").findLast(({ by }) => by === CODER)?.scratchFiles ?? [];
}

/** The source files that the coder's last commit lacks because git ignores them. */
export function listIgnoredFiles(run: RunRecord): string[] {
  return listSteps(run, "commit").findLast(({ by }) => by === CODER)?.ignoredFiles ?? [];
}

/** The hosts that the proxy blocked, and that the operator has not allowed since. */
export function listBlockedHosts(run: RunRecord): string[] {
  const blocked = new Set(run.steps.flatMap((step) => ("blocked" in step ? (step.blocked ?? []) : [])));
  return [...blocked].filter((host) => !run.plan.settings.networkAllow.includes(host)).slice(0, MAX_BLOCKED);
}

interface GateEntry {
  check: Check;
  result: StepOf<"check"> | undefined;
}

export function getGate(run: RunRecord, round: number): GateEntry[] {
  const results = listSteps(run, "check").filter((result) => result.round === round);
  return run.plan.checks.map((check) => ({ check, result: results.find((result) => result.name === check.name) }));
}

export function findCheckResult(run: RunRecord, round: number, name: Check["name"]): StepOf<"check"> | undefined {
  return listSteps(run, "check").find((result) => result.round === round && result.name === name);
}

/** The latest round whose checks have begun. */
export function getLastGateRound(run: RunRecord): number {
  return listSteps(run, "check").at(-1)?.round ?? 0;
}

/** The ledger after a round. With `beforeReviews`, it leaves out that round's reviews. */
export function computeLedger(run: RunRecord, round = Infinity, { beforeReviews = false } = {}): Ledger {
  const answeredIn = listSteps(run, "order").findLast(({ signal, text }) => signal === "resume" && text)?.round ?? 0;
  let ledger: Ledger = [];
  for (const step of run.steps) {
    if (step.kind === "check" && step.round <= round) {
      const check = run.plan.checks.find(({ name }) => name === step.name);
      if (check) ledger = applyCheck(ledger, check, step.round, step);
    } else if (step.kind === "turn" && step.round <= round && step.outcome.kind === "done" && step.outcome.handoff) {
      const { handoff } = step.outcome;
      if (step.role === CODER) ledger = applyResponses(ledger, step.round, handoff);
      else if (!beforeReviews || step.round < round) ledger = applyReview(ledger, step.role, step.round, handoff);
    }
  }
  return round > answeredIn ? dropAnsweredQuestions(ledger, answeredIn) : ledger;
}

/** The last round before this one in which the role finished a turn, or 0. */
export function findLastTurnRound(run: RunRecord, role: string, round = Infinity): number {
  return listTurns(run, role).findLast((turn) => turn.round < round && turn.outcome.kind === "done")?.round ?? 0;
}

export interface Cost {
  usd: number;
  /** Turns of version 0.1.0 whose cost is not known. They are not in `usd`. */
  unknownTurns: number;
  estimated: boolean;
  subscription: boolean;
}

function listPaidSteps(run: RunRecord): StepOf<"probe" | "turn">[] {
  return [...listSteps(run, "probe"), ...listSteps(run, "turn")];
}

/** The names of the sandbox jobs whose cost is recorded in a step. */
export function listRecordedJobs(run: RunRecord): string[] {
  return listPaidSteps(run).map(getStepName);
}

export function sumStepCosts(run: RunRecord): number {
  return listPaidSteps(run).reduce((sum, { costUsd }) => sum + (costUsd ?? 0), 0);
}

export function computeCost(run: RunRecord): Cost {
  const steps = listPaidSteps(run);
  const unfinished = listSteps(run, "stop").at(-1)?.unfinishedTurns ?? [];
  const usd = unfinished
    .filter(({ job }) => !listRecordedJobs(run).includes(job))
    .reduce((sum, { costUsd }) => sum + costUsd, sumStepCosts(run));
  return {
    usd: Math.round(usd * 1e9) / 1e9,
    unknownTurns: listSteps(run, "turn").filter((turn) => turn.costUsd === null).length,
    estimated: steps.some(({ estimated }) => estimated),
    subscription: steps.some(({ subscription }) => subscription),
  };
}

/** What a working run is waiting for on its host or its forge, if anything. */
export function findCurrentWait(run: RunRecord): StepOf<"wait"> | undefined {
  const last = listSteps(run, "wait").at(-1);
  return last?.reason && last.epoch === getEpoch(run) && !findCurrentStop(run) ? last : undefined;
}

/**
 * A run is `waiting` when it has stopped for the operator's decision, `delivering` after the operator's `deliver`, and
 * `superseded` when a new run of the same story has replaced it.
 */
export const PHASES = ["developing", "delivering", "waiting", "delivered", "abandoned", "superseded"] as const;
export type Phase = (typeof PHASES)[number];

const PHASE_AFTER: Record<Decision, Phase> = {
  resume: "developing",
  deliver: "delivering",
  abandon: "abandoned",
  redevelop: "superseded",
};

export function getPhase(run: RunRecord): Phase {
  const stop = listSteps(run, "stop").at(-1);
  if (!stop) return "developing";
  const decision = listSteps(run, "decision").findLast(({ number }) => number >= stop.number);
  if (!decision) return findDelivery(run) ? "delivered" : "waiting";
  return PHASE_AFTER[decision.choice];
}

/** The stop a run is at; undefined while it is working. */
export function findCurrentStop(run: RunRecord): StepOf<"stop"> | undefined {
  const phase = getPhase(run);
  return phase === "developing" || phase === "delivering" ? undefined : listSteps(run, "stop").at(-1);
}

/** The delivery that led to the run's last stop. */
export function findDelivery(run: RunRecord): StepOf<"delivery"> | undefined {
  const stop = listSteps(run, "stop").at(-1);
  return listSteps(run, "delivery").find(({ number }) => number === stop?.number);
}

/** Whether a delivery has been recorded since the run's last stop. */
export function isDelivered(run: RunRecord): boolean {
  return listSteps(run, "delivery").some(({ number }) => number > listSteps(run, "stop").length);
}

/** How many decisions there have been. Each renews the retries and the pause budget, and lifts a pause. */
export function getEpoch(run: RunRecord): number {
  return listSteps(run, "decision").length;
}

/** If the operator has paused the run, the ending that it stops with. */
export function findPause(run: RunRecord): Ending | undefined {
  const last = listSteps(run, "order").findLast(({ signal }) => signal === "pause" || signal === "resume");
  if (last?.signal !== "pause" || last.epoch !== getEpoch(run)) return undefined;
  return { status: "interrupted", summary: "Paused by the operator.", pausedAt: last.at };
}

export function isPaused(run: RunRecord): boolean {
  return findPause(run) !== undefined;
}

/** The order of the steps within a round. */
const STEP_ORDER = [
  "planner turn",
  "librarian turn",
  "brief-review turn",
  "brief",
  "merge commit",
  "triage turn",
  "triage",
  "coder turn",
  "lessons",
  "coder commit",
  "format check",
  "format commit",
  "regenerate check",
  "regenerate commit",
  "check",
  "evidence check",
  "turn",
  "review check",
  "after-review check",
  "candidate check",
];

/** Sorts steps by their position in the run. Their timestamps are ignored. */
function sortSteps(plan: Plan, steps: readonly Step[]): Step[] {
  function rank(step: Step): number[] {
    switch (step.kind) {
      case "probe":
        return [-1, step.epoch, step.try];
      case "turn": {
        const position = plan.panel.findIndex(({ role }) => role === step.role);
        return [step.round, STEP_ORDER.indexOf(position === -1 ? `${step.role} turn` : "turn"), position, step.try];
      }
      case "triage":
      case "brief":
        return [step.round, STEP_ORDER.indexOf(step.kind)];
      case "lessons":
        return [step.round, STEP_ORDER.indexOf(step.kind), step.try];
      case "commit":
        return [step.round, STEP_ORDER.indexOf(`${step.by} commit`)];
      case "check": {
        const position = plan.checks.findIndex(({ name }) => name === step.name);
        const stage = plan.checks[position]?.stage ?? "round";
        return [step.round, STEP_ORDER.indexOf(stage === "round" ? "check" : `${stage} check`), position];
      }
      case "delivery":
      case "stop":
      case "decision":
        return [Number.MAX_SAFE_INTEGER, step.number, ["delivery", "stop", "decision"].indexOf(step.kind)];
      case "order":
        return [Number.MAX_SAFE_INTEGER, step.epoch + 1, -1, step.number];
      case "wait":
        return [Number.MAX_SAFE_INTEGER, step.epoch + 1, -2, step.number];
    }
  }
  return steps
    .map((step) => ({ step, rank: rank(step) }))
    .sort((a, b) => compareRanks(a.rank, b.rank))
    .map(({ step }) => step);
}

function compareRanks(a: number[], b: number[]): number {
  for (const [index, value] of a.entries()) {
    const difference = value - (b[index] ?? 0);
    if (difference !== 0) return difference;
  }
  return 0;
}

/** Whether the run was delivered, abandoned or superseded. */
export function isFinished(run: RunRecord): boolean {
  return findCurrentStop(run) !== undefined && getPhase(run) !== "waiting";
}
