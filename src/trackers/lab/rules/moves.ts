import { type Form, getNextState } from "./forms.js";
import { HUMAN_GATE, type Label, listLabelValues, type State, toLabelKey } from "./labels.js";
import { findLabelConflict, GRACE_MS, getState, lastAdded, STRIKES, type Thread, tallyThread } from "./thread.js";

// A transition is a comment and then one change of labels, so the comment says how to finish one that was cut off.

export interface Move {
  state: State;
  /** Each of these stays as it is unless it is given. */
  owner?: string | undefined;
  gated?: boolean | undefined;
}

export const TO_BLOCKED: Move = { state: "blocked", gated: true };

export function labelsWritten({ state, owner, gated }: Move): string[] {
  return [`state:${state}`, ...(owner ? [`agent:${owner}`] : []), ...(gated ? [HUMAN_GATE] : [])];
}

export function isReplacedBy({ owner, gated }: Move, { name }: Label): boolean {
  const key = toLabelKey(name);
  return (
    key.startsWith("state:") || (!!owner && key.startsWith("agent:")) || (gated !== undefined && key === HUMAN_GATE)
  );
}

/** What is left to do, and when it fell due. `strikeOut` has its comment still to write. */
export type Unfinished = { since: number } & ({ move: Move } | { strikeOut: true });

export function unfinishedIn(thread: Thread, agents: readonly string[]): Unfinished | undefined {
  const said = thread.comments.flatMap((comment) => comment.forms.map((form) => ({ ...comment, form })));
  const latest = said.at(-1);
  if (!thread.open || !latest) return undefined;
  const isLive = !findLabelConflict(thread) && ["ready", "claimed"].includes(getState(thread) ?? "");
  if (isLive && tallyThread(thread).failures >= STRIKES)
    return { since: latest.at, ...(latest.form.tag === "BLOCKED" ? { move: TO_BLOCKED } : { strikeOut: true }) };

  const last = said.findLast(({ form }) => form.tag !== "DECISION" && (form.tag !== "EVIDENCE" || getNextState(form)));
  if (!last) return undefined;
  // An agent that was still at work when a human stopped the issue must not set it going again.
  const isHumans = !!getNextState(last.form) || !said.some(({ by, form }) => by === last.by && form.tag === "CLAIM");
  const since = thread.labellings.filter(({ id }) => id > last.id);
  const from = listLabelValues("state", [
    ...thread.labels,
    ...since.flatMap(({ added, label }) => (added ? [] : label)),
  ]);
  const move = toMove(last.form, from, { owners: thread.owners, isHumans });
  if (!move || (move.owner && !agents.includes(move.owner))) return undefined;
  // Another tool may change one label at a time. Any change in another direction is a human's, and stands.
  const written = labelsWritten(move);
  const isOnCourse = since.every(
    ({ added, label }) => !isReplacedBy(move, label) || added === written.includes(toLabelKey(label.name)),
  );
  const arrived = getState(thread) === move.state && (!move.owner || thread.owners.join() === move.owner);
  return isOnCourse && !arrived ? { since: Math.max(last.at, since.at(-1)?.at ?? 0), move } : undefined;
}

function toMove(
  form: Form,
  from: readonly string[],
  { owners, isHumans }: { owners: readonly string[]; isHumans: boolean },
): Move | undefined {
  const { tag, agent } = form;
  if (tag === "HANDOFF" && agent && from.some((state) => state === "review" || state === "blocked"))
    return isHumans ? { state: "ready", owner: agent, gated: false } : undefined;
  if (tag === "CLAIM") return from.join() === "claimed,ready" ? { state: "claimed" } : undefined;
  if (!from.includes("claimed")) return undefined;
  // A tool that changes the labels first can have its handoff claimed before its comment is there.
  if (tag === "HANDOFF")
    return agent && (from.length > 1 || owners.join() !== agent) ? { state: "ready", owner: agent } : undefined;
  if (tag === "BLOCKED") return TO_BLOCKED;
  const next = getNextState(form);
  return next && { state: next };
}

/** Several hosts may finish a move at once, and the last of them would undo a claim that came straight after the first. */
export function isBeingMended(thread: Thread): boolean {
  const ready = lastAdded(thread, /^state:ready$/);
  const form = thread.comments.findLast(({ id, forms }) => id < (ready?.id ?? 0) && forms.length > 0);
  const last = form?.forms.at(-1);
  if (!ready || !form || !last || (last.tag !== "HANDOFF" && !getNextState(last))) return false;
  return ready.at - form.at >= GRACE_MS && thread.now - ready.at < GRACE_MS;
}
