import { type Form, getNextState } from "./forms.js";
import { HUMAN_GATE, type Label, listLabelValues, type State, toLabelKey } from "./labels.js";
import {
  findLabelConflict,
  findLastAdded,
  GRACE_MS,
  getState,
  MAX_ATTEMPTS,
  type Thread,
  tallyThread,
} from "./thread.js";

// A move between states is a comment followed by one change of labels. If its writer is interrupted between the two,
// any host can finish the move from the comment.

export interface Move {
  state: State;
  /** The owner and the human gate change only if they are given. */
  owner?: string | undefined;
  gated?: boolean | undefined;
}

export const TO_BLOCKED: Move = { state: "blocked", gated: true };

export function listMoveLabels({ state, owner, gated }: Move): string[] {
  return [`state:${state}`, ...(owner ? [`agent:${owner}`] : []), ...(gated ? [HUMAN_GATE] : [])];
}

export function isReplacedBy({ owner, gated }: Move, { name }: Label): boolean {
  const key = toLabelKey(name);
  return (
    key.startsWith("state:") || (!!owner && key.startsWith("agent:")) || (gated !== undefined && key === HUMAN_GATE)
  );
}

/** What remains of an interrupted move, and since when. `strikeOut` still needs its `[BLOCKED]` comment as well. */
type Unfinished = { since: number } & ({ move: Move } | { strikeOut: true });

export function findUnfinishedMove(thread: Thread, agents: readonly string[]): Unfinished | undefined {
  const entries = thread.comments.flatMap((comment) => comment.forms.map((form) => ({ ...comment, form })));
  const latest = entries.at(-1);
  if (!thread.open || !latest) return undefined;
  const isLive = !findLabelConflict(thread) && ["ready", "claimed"].includes(getState(thread) ?? "");
  if (isLive && tallyThread(thread).failures >= MAX_ATTEMPTS)
    return { since: latest.at, ...(latest.form.tag === "BLOCKED" ? { move: TO_BLOCKED } : { strikeOut: true }) };

  const last = entries.findLast(
    ({ form }) => form.tag !== "DECISION" && (form.tag !== "EVIDENCE" || getNextState(form)),
  );
  if (!last) return undefined;
  // Only a human may requeue. An agent that was still working when a human stopped the issue must not restart it.
  const isByHuman =
    !!getNextState(last.form) || !entries.some(({ by, form }) => by === last.by && form.tag === "CLAIM");
  const since = thread.labellings.filter(({ id }) => id > last.id);
  const from = listLabelValues("state", [
    ...thread.labels,
    ...since.flatMap(({ added, label }) => (added ? [] : label)),
  ]);
  const move = toMove(last.form, from, { owners: thread.owners, isByHuman });
  if (!move || (move.owner && !agents.includes(move.owner))) return undefined;
  // Another tool may change one label at a time. A change that is not part of the move is a human's, and is respected.
  const written = listMoveLabels(move);
  const isOnCourse = since.every(
    ({ added, label }) => !isReplacedBy(move, label) || added === written.includes(toLabelKey(label.name)),
  );
  const arrived = getState(thread) === move.state && (!move.owner || thread.owners.join() === move.owner);
  return isOnCourse && !arrived ? { since: Math.max(last.at, since.at(-1)?.at ?? 0), move } : undefined;
}

function toMove(
  form: Form,
  from: readonly string[],
  { owners, isByHuman }: { owners: readonly string[]; isByHuman: boolean },
): Move | undefined {
  const { tag, agent } = form;
  if (tag === "HANDOFF" && agent && from.some((state) => state === "review" || state === "blocked"))
    return isByHuman ? { state: "ready", owner: agent, gated: false } : undefined;
  if (tag === "CLAIM") return from.join() === "claimed,ready" ? { state: "claimed" } : undefined;
  if (!from.includes("claimed")) return undefined;
  // If a tool changes the labels first, its handoff can be claimed before its comment is posted.
  if (tag === "HANDOFF")
    return agent && (from.length > 1 || owners.join() !== agent) ? { state: "ready", owner: agent } : undefined;
  if (tag === "BLOCKED") return TO_BLOCKED;
  const next = getNextState(form);
  return next && { state: next };
}

/**
 * Whether an interrupted move to `state:ready` has only just been finished. Several hosts may be finishing it at once,
 * and the slowest would undo a claim that was made straight after the first.
 */
export function isBeingRepaired(thread: Thread): boolean {
  const ready = findLastAdded(thread, /^state:ready$/);
  const form = thread.comments.findLast(({ id, forms }) => id < (ready?.id ?? 0) && forms.length > 0);
  const last = form?.forms.at(-1);
  if (!ready || !form || !last || (last.tag !== "HANDOFF" && !getNextState(last))) return false;
  return ready.at - form.at >= GRACE_MS && thread.now - ready.at < GRACE_MS;
}
