import type { Tag } from "./forms.js";
import { type Kind, labBranchOf, type Priority } from "./labels.js";
import { holderOf } from "./receipts.js";
import { muddleOf, ownerOf, stateOf, type Thread, tallyOf } from "./thread.js";

/** An issue as `lab --json` prints it. */
export interface LabReport {
  number: number;
  title: string;
  url: string;
  open: boolean;
  /** Each is null unless there is exactly one. */
  owner: string | null;
  state: string | null;
  priority: Priority | null;
  kind: Kind | null;
  human_gate: boolean;
  labels: string[];
  /** In a row. */
  failures: number;
  claim: { receipt: number; by: string; at: string } | null;
  /** The name for its owner's branch. */
  branch: string | null;
  /** What a human has to put right. */
  problem: string | null;
}

export interface LabDetails extends LabReport {
  body: string;
  /** The branches that agents have pushed for it, the latest claimant's first. */
  branches: { name: string; commit: string }[];
  comments: { id: number; author: string; at: string; trusted: boolean; forms: Tag[]; body: string }[];
}

const iso = (at: number) => new Date(at).toISOString();

export function labReportOf(thread: Thread): LabReport {
  const { number, title, url, open, priority, kind, gated, labels } = thread;
  const [owner, holder] = [ownerOf(thread), holderOf(thread)];
  return {
    ...{ number, title, url, open, owner, state: stateOf(thread), priority, kind, human_gate: gated },
    labels: labels.map(({ name }) => name).sort(),
    failures: tallyOf(thread).failures,
    claim: holder ? { receipt: holder.id, by: holder.by, at: iso(holder.at) } : null,
    branch: owner && labBranchOf(owner, thread),
    problem: muddleOf(thread) ?? null,
  };
}

export function labDetailsOf(thread: Thread, branches: LabDetails["branches"]): LabDetails {
  const comments = thread.comments.map(({ id, by, at, trusted, forms, body }) => ({
    ...{ id, author: by, at: iso(at), trusted, forms: forms.map(({ tag }) => tag), body },
  }));
  return { ...labReportOf(thread), body: thread.body, branches, comments };
}
