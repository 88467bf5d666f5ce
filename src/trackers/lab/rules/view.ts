import type { Tag } from "./forms.js";
import { type Kind, makeLabBranchName, type Priority } from "./labels.js";
import { findClaimHolder } from "./receipts.js";
import { findLabelConflict, getOwner, getState, type Thread, tallyThread } from "./thread.js";

/** An issue as `lab --json` prints it. */
export interface LabReport {
  number: number;
  title: string;
  url: string;
  open: boolean;
  /** The owner and the state are null unless the issue has exactly one such label. */
  owner: string | null;
  state: string | null;
  priority: Priority | null;
  kind: Kind | null;
  human_gate: boolean;
  labels: string[];
  /** Failures in a row. */
  failures: number;
  claim: { receipt: number; by: string; at: string } | null;
  /** The name for its owner's branch. */
  branch: string | null;
  /** A conflict between labels that a human has to fix. */
  problem: string | null;
}

export interface LabDetails extends LabReport {
  body: string;
  /** The branches that agents have pushed for it, the latest claimant's first. */
  branches: { name: string; commit: string }[];
  comments: { id: number; author: string; at: string; trusted: boolean; forms: Tag[]; body: string }[];
}

const iso = (at: number) => new Date(at).toISOString();

export function toLabReport(thread: Thread): LabReport {
  const { number, title, url, open, priority, kind, gated, labels } = thread;
  const owner = getOwner(thread);
  const holder = findClaimHolder(thread);
  return {
    number,
    title,
    url,
    open,
    owner,
    state: getState(thread),
    priority,
    kind,
    human_gate: gated,
    labels: labels.map(({ name }) => name).sort(),
    failures: tallyThread(thread).failures,
    claim: holder ? { receipt: holder.id, by: holder.by, at: iso(holder.at) } : null,
    branch: owner && makeLabBranchName(owner, thread),
    problem: findLabelConflict(thread) ?? null,
  };
}

export function toLabDetails(thread: Thread, branches: LabDetails["branches"]): LabDetails {
  const comments = thread.comments.map(({ id, by, at, trusted, forms, body }) => ({
    id,
    author: by,
    at: iso(at),
    trusted,
    forms: forms.map(({ tag }) => tag),
    body,
  }));
  return { ...toLabReport(thread), body: thread.body, branches, comments };
}
