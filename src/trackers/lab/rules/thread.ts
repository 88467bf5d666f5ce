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

/** Gitea numbers comments and label changes in one series, so every host sees them in one order. */
interface Entry {
  id: number;
  /** By Gitea's clock, in epoch milliseconds and to the second. */
  at: number;
  by: string;
}

export interface LabComment extends Entry {
  body: string;
  /** Its author can write to the repository. Nobody else's comment has any forms. */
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

/** After this long between a comment and its labels, its writer is taken to have been cut off. */
export const GRACE_MS = 3000;
export const STRIKES = 3;

/** The issue is somebody else's to act on, or nobody's. The command exits 1. */
export class NotYoursError extends Error {
  override readonly name = "NotYoursError";
}

export function getLastId({ comments, labellings }: Thread): number {
  return Math.max(comments.at(-1)?.id ?? 0, labellings.at(-1)?.id ?? 0);
}

export function lastAdded({ labellings }: Thread, key: RegExp): Labelling | undefined {
  return labellings.findLast(({ added, label }) => added && key.test(toLabelKey(label.name)));
}

export function getState({ states }: LabelState): string | null {
  return states.length === 1 ? (states[0] ?? null) : null;
}

export function getOwner({ owners }: LabelState): string | null {
  return owners.length === 1 ? (owners[0] ?? null) : null;
}

/** What a person has to put right before any verb applies. */
export function findLabelConflict({ number, owners, states }: LabIssue): string | undefined {
  const listed = (prefix: string, values: string[]) => values.map((value) => `${prefix}:${value}`).join(" and ");
  if (owners.length > 1) return `#${number} has more than one owner, ${listed("agent", owners)}. Remove all but one.`;
  if (states.length > 1) return `#${number} has more than one state, ${listed("state", states)}. Remove all but one.`;
  return undefined;
}

/** Why the issue is not open, in one of these states and, if an agent is named, that agent's. */
export function findRefusal(issue: LabIssue, agent: string | null, wanted: readonly State[]): Error | undefined {
  const { number, open } = issue;
  const [muddle, owner, state] = [findLabelConflict(issue), getOwner(issue), getState(issue)];
  const refuse = (why: string) => new NotYoursError(`#${number} ${why}.`);
  if (!open) return refuse("is closed");
  if (muddle) return new InputError(muddle);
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

export interface Tally {
  /** In a row. Only evidence of something else breaks the row. */
  failures: number;
  /** The agent that each handoff named. */
  handedTo: string[];
}

/** What has happened since a human last sent the issue on from review or blocked. */
export function tallyThread({ comments, labellings }: Thread): Tally {
  let tally: Tally = { failures: 0, handedTo: [] };
  let stopped = false;
  function restart(): void {
    [tally, stopped] = [{ failures: 0, handedTo: [] }, false];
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

export function isReceipt({ forms }: LabComment): boolean {
  return forms.some(({ tag }) => tag === "CLAIM");
}

/** The comments before the latest receipt, and those from it on. */
export function splitAtClaim({ comments }: Thread): { before: LabComment[]; since: LabComment[] } {
  const at = Math.max(0, comments.findLastIndex(isReceipt));
  return { before: comments.slice(0, at), since: comments.slice(at) };
}

/** Those who have claimed the issue, the latest first. */
export function listClaimants({ comments }: Pick<Thread, "comments">): string[] {
  const named = comments.flatMap(({ forms }) => forms.flatMap(({ tag, agent }) => (tag === "CLAIM" && agent) || []));
  return [...new Set(named.reverse())];
}
