// What a command to an epic means for its stories.

import { CANCELLED, type DevelopStatus } from "../../run/rules/endings.js";
import { findCurrentStop, getPhase, type RunRecord } from "../../run/rules/record.js";
import { findCeilingEnding } from "../../run/rules/verdict.js";
import { type EpicState, hasPassed, type Order } from "./epic.js";
import { type EpicStatus, getPosition, isActive, type StoryStatus } from "./status.js";

/** Stops that have nothing to do with the work. Running the folder again continues them. */
const FAULTS: readonly DevelopStatus[] = ["infra_failed", "interrupted"];
/** Stops that `resume` continues as well. The others need an answer of their own. */
const NEED_NO_ANSWER: readonly DevelopStatus[] = [...FAULTS, "failed", "max_rounds", "stalled"];

export function afterHalt({ stored, stories }: EpicStatus, hold: "paused" | "cancelled"): EpicState {
  const active = stories.filter(isActive);
  const orders: EpicState["orders"] = {};
  for (const { taskId, run } of hold === "paused" ? active : [])
    if (run) orders[taskId] = { position: getPosition(run), name: "pause", argument: { run_id: run.plan.runId } };
  const halted = [...new Set([...stored.halted, ...active.map(({ taskId }) => taskId)])];
  return { ...stored, hold, halted, orders };
}

/**
 * Lifts the epic's hold, and continues what that or a fault has stopped. A `resume` with nothing of that kind to do
 * continues every story that needs no answer. `allowed` are the stories with no run that may be tried again.
 */
export function afterResume(status: EpicStatus, name: "resume" | "continue"): { state: EpicState; allowed: string[] } {
  const { stored, stories, gate, isAtCeiling } = status;
  const isBroad = name === "resume" && !stored.hold && !stories.some(({ run }) => run && isStoppedByEpicCeiling(run));
  const orders: EpicState["orders"] = {};
  for (const story of stories) {
    const order = story.state !== "outdated" && chooseOrder(story, stored.halted.includes(story.taskId), isBroad);
    const costsMoney = order && order.name === "resume" && order.argument.when !== "paused";
    if (order && story.run && !(costsMoney && isAtCeiling))
      orders[story.taskId] = { ...order, position: getPosition(story.run) };
  }
  const allowed = stories.filter(({ refusal }) => refusal && (isBroad || !isCalledOff(refusal.message)));
  return {
    state: {
      ...stored,
      hold: null,
      halted: [],
      orders,
      gate: gate && (hasPassed(gate) || gate.status === "running") ? gate : null,
    },
    allowed: allowed.map(({ taskId }) => taskId),
  };
}

export const PAUSED_BEFORE_START = "Paused by the operator.";

export function isCalledOff(refusal: string): boolean {
  return refusal === CANCELLED || refusal === PAUSED_BEFORE_START;
}

function chooseOrder({ run }: StoryStatus, wasHalted: boolean, isBroad: boolean): Omit<Order, "position"> | undefined {
  if (!run) return undefined;
  const run_id = run.plan.runId;
  const stop = findCurrentStop(run);
  if (!stop) return wasHalted ? { name: "resume", argument: { run_id, when: "paused" } } : undefined;
  if (getPhase(run) !== "waiting") return undefined;
  const argument = { run_id, when: stop.number };
  if (stop.status === "approved")
    return { name: "deliver", argument: { ...argument, open_pr: run.plan.settings.openPr } };
  const isByOperator = stop.summary === CANCELLED || stop.pausedAt !== undefined;
  const goesOn = isByOperator
    ? wasHalted || isBroad
    : isStoppedByEpicCeiling(run) || (isBroad ? NEED_NO_ANSWER : FAULTS).includes(stop.status);
  return goesOn ? { name: "resume", argument } : undefined;
}

export function isStoppedByEpicCeiling(run: RunRecord): boolean {
  return findCurrentStop(run)?.status === "cost_exceeded" && !findCeilingEnding(run);
}

/** An epic with a stopped story stays open, so that its descendants start when that has been answered. */
export function isEpicOver({ state, stories, gate, stored }: EpicStatus): boolean {
  if (stored.hold === "cancelled" || state === "delivered") return true;
  if (state !== "stopped") return false;
  return (
    gate !== null ||
    stories.every(({ run, refusal }) => !run && !refusal?.passing && !isCalledOff(refusal?.message ?? ""))
  );
}
