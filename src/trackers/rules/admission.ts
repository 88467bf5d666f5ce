import { plural } from "../../lib/text.js";
import type { Caps } from "./config.js";
import type { SyncState } from "./sync-state.js";

/** A run or an open PR that counts against a project's caps. An escalated PR is one that waits for a person. */
export interface Slot {
  project: string;
  use: "run" | "pr" | "escalated pr";
}

export function waitsForSlot({ state, restsUntil }: SyncState, now: number): boolean {
  return state === "queued" && now >= restsUntil;
}

export function findSlots({ project, state, question }: SyncState): Slot[] {
  if (state === "preparing" || state === "working" || state === "delivering") return [{ project, use: "run" }];
  return state === "delivered" ? [{ project, use: question ? "escalated pr" : "pr" }] : [];
}

/**
 * The cap that keeps a project from starting a run now, if any. A run also counts as an open PR, since it becomes one.
 */
export function findReachedCap(project: string, taken: readonly Slot[], caps: Caps): string | undefined {
  const own = taken.filter((slot) => slot.project === project);
  const runs = (slots: readonly Slot[]) => slots.filter(({ use }) => use === "run").length;
  const limits: [number, number, string][] = [
    [runs(taken), caps.hostRuns, `the host is at its limit of ${plural(caps.hostRuns, "run")}`],
    [runs(own), caps.runs, `${project} is at its limit of ${plural(caps.runs, "run")}`],
    [
      own.filter(({ use }) => use !== "escalated pr").length,
      caps.openPrs,
      `${project} is at its limit of ${plural(caps.openPrs, "open PR")}, runs included`,
    ],
    [own.length, caps.openPrsTotal, `${project} is at its limit of ${plural(caps.openPrsTotal, "open PR")} in all`],
  ];
  return limits.find(([count, most]) => most > 0 && count >= most)?.[2];
}

const MAX_SAME_CAUSE = 3;

/**
 * Why a project must not start a new story while so many are stopped. A stopped run holds no slot, so a wrong key or a
 * broken base would otherwise fail the whole backlog, one story after another.
 */
export function findStoppedBacklog(project: string, syncStates: readonly SyncState[], caps: Caps): string | undefined {
  const stopped = syncStates.filter((syncState) => syncState.project === project && syncState.state === "stopped");
  if (caps.stopped > 0 && stopped.filter(({ runId }) => runId).length >= caps.stopped)
    return `${project} is at its limit of ${plural(caps.stopped, "stopped run")}`;
  const causes = stopped.flatMap(({ question }) =>
    question?.retry === "start" || question?.reason === "infra" ? [question.summary] : [],
  );
  const common = causes.find((cause) => causes.filter((other) => other === cause).length >= MAX_SAME_CAUSE);
  return common && `${MAX_SAME_CAUSE} stories of ${project} wait for the same thing to be put right: ${common}`;
}

const PRIORITIES = ["highest", "high", "medium", "", "low", "lowest"];

interface Waiting {
  priority: unknown;
  arrivedAt: string;
}

export function byPriority(a: Waiting, b: Waiting): number {
  function rank({ priority }: Waiting): number {
    const named = typeof priority === "string" ? priority.trim().toLowerCase() : "";
    return PRIORITIES.indexOf(PRIORITIES.includes(named) ? named : "");
  }
  const time = ({ arrivedAt }: Waiting) => Date.parse(arrivedAt) || 0;
  return rank(a) - rank(b) || time(a) - time(b) || a.arrivedAt.localeCompare(b.arrivedAt);
}
