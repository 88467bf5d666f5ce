import { InputError } from "../../../lib/errors.js";
import { type Form, isFailure } from "./forms.js";
import { HUMAN_GATE, type Label, type LabelState, type State, toLabelKey } from "./labels.js";

export interface LabIssue extends LabelState {
  number: number;
  url: string;
  title: string;
  body: string;
  open: boolean;
  author: string;
  labels: Label[];
  createdAt: string;
  updatedAt: string;
}

/** Gitea numbers comments and label changes in one series, so every host sees them in the same order. */
interface Entry {
  id: number;
  /** By Gitea's clock, in epoch milliseconds and to the second. */
  at: number;
  by: string;
}

export interface LabComment extends Entry {
  body: string;
  /** Its author can write to the repository. Only such comments are parsed for forms. */
  trusted: boolean;
  forms: Form[];
}

export interface Labelling extends Entry {
  label: Label;
  added: boolean;
}

export interface Thread extends LabIssue {
  comments: LabComment[];
  labellings: Labelling[];
  /** Gitea's clock when it was read. */
  now: number;
}

/** If the labels have not changed this long after a comment, its writer is assumed to have been interrupted. */
export const GRACE_MS = 3000;
/** An issue is blocked after this many failures in a row, or this many handoffs to one agent. */
export const MAX_ATTEMPTS = 3;

/** This agent may not act on the issue now. The command exits with 1. */
export class NotYoursError extends Error {
  override readonly name = "NotYoursError";
}

export function getLastId({ comments, labellings }: Thread): number {
  return Math.max(comments.at(-1)?.id ?? 0, labellings.at(-1)?.id ?? 0);
}

export function findLastAdded({ labellings }: Thread, key: RegExp): Labelling | undefined {
  return labellings.findLast(({ added, label }) => added && key.test(toLabelKey(label.name)));
}

/** The event that last made the issue ready, or gave it an owner. */
export function findLastReadied(thread: Thread): Labelling | undefined {
  return findLastAdded(thread, /^(?:state:ready$|agent:)/);
}

export function getState({ states }: LabelState): string | null {
  return states.length === 1 ? (states[0] ?? null) : null;
}

export function getOwner({ owners }: LabelState): string | null {
  return owners.length === 1 ? (owners[0] ?? null) : null;
}

/** Reports more than one owner or state, which a person has to fix before any command applies. */
export function findLabelConflict({ number, owners, states }: LabIssue): string | undefined {
  const listed = (prefix: string, values: string[]) => values.map((value) => `${prefix}:${value}`).join(" and ");
  if (owners.length > 1) return `#${number} has more than one owner, ${listed("agent", owners)}. Remove all but one.`;
  if (states.length > 1) return `#${number} has more than one state, ${listed("state", states)}. Remove all but one.`;
  return undefined;
}

/**
 * An error unless the issue is open, is in one of the `wanted` states and, if `agent` is given, belongs to that agent.
 */
export function findRefusal(issue: LabIssue, agent: string | null, wanted: readonly State[]): Error | undefined {
  const { number, open } = issue;
  const conflict = findLabelConflict(issue);
  const owner = getOwner(issue);
  const state = getState(issue);
  const refuse = (why: string) => new NotYoursError(`#${number} ${why}.`);
  if (!open) return refuse("is closed");
  if (conflict) return new InputError(conflict);
  if (agent && owner !== agent)
    return refuse(`${owner ? `belongs to ${owner}` : "has no owner"}, so ${agent} cannot act on it`);
  if (!wanted.some((each) => each === state)) {
    const advice = state === "ready" && wanted.includes("claimed") ? ". Claim it first" : "";
    const needs = wanted.map((each) => `state:${each}`).join(" or ");
    return refuse(`${state ? `is state:${state}` : "has no state"}, and this needs ${needs}${advice}`);
  }
  return state === "ready" && issue.gated ? refuse(`has ${HUMAN_GATE}, and waits for a human`) : undefined;
}

export function isReadyFor(issue: LabIssue, agent: string): boolean {
  return findRefusal(issue, agent, ["ready"]) === undefined;
}

interface Tally {
  /** Failures in a row. Only evidence that is not a failure resets the count. */
  failures: number;
  /** The agent that each handoff named. */
  handedTo: string[];
}

/** Counts failures and handoffs since a human last requeued the issue from review or blocked. */
export function tallyThread({ comments, labellings }: Thread): Tally {
  let tally: Tally = { failures: 0, handedTo: [] };
  let stopped = false;
  function restart(): void {
    tally = { failures: 0, handedTo: [] };
    stopped = false;
  }
  for (const entry of [...comments, ...labellings].sort((a, b) => a.id - b.id)) {
    if ("label" in entry && /^state:(?:review|blocked)$/.test(toLabelKey(entry.label.name))) {
      if (entry.added) stopped = true;
      else restart();
    }
    for (const form of "forms" in entry ? entry.forms : []) {
      if (form.tag === "BLOCKED") stopped = true;
      else if (form.tag === "EVIDENCE") tally.failures = isFailure(form) ? tally.failures + 1 : 0;
      else if (stopped && form.tag !== "DECISION") restart();
      else if (form.tag === "HANDOFF" && form.agent) tally.handedTo.push(form.agent);
    }
  }
  return tally;
}

/** A receipt is the `[CLAIM]` comment that a host posts to claim an issue. */
export function isReceipt({ forms }: LabComment): boolean {
  return forms.some(({ tag }) => tag === "CLAIM");
}

/** Whether a comment is a claim and says nothing else. */
export function isBareReceipt(comment: LabComment): boolean {
  return isReceipt(comment) && comment.forms.length === 1 && !comment.body.trim().includes("\n");
}

/** Splits the comments at the latest receipt, which is the first of `since`. */
export function splitAtClaim({ comments }: Thread): { before: LabComment[]; since: LabComment[] } {
  const at = Math.max(0, comments.findLastIndex(isReceipt));
  return { before: comments.slice(0, at), since: comments.slice(at) };
}

/** The agents that have claimed the issue, latest first. */
export function listClaimants({ comments }: Pick<Thread, "comments">): string[] {
  const claims = comments.flatMap(({ forms }) => forms).filter(({ tag }) => tag === "CLAIM");
  const named = claims.map(({ agent }) => agent).filter((agent) => agent !== null);
  return [...new Set(named.reverse())];
}
