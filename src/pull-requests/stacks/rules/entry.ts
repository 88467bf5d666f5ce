import { z } from "zod";
import { graftSchema } from "../../../git/rules/graft.js";

// A stack is a set of stories' branches that build on one another. Its trunk is the branch that they all end up in.

/** What is known of one delivered branch of a stack. Branches name each other, so an entry outlives its run. */
export const stackEntrySchema = z.object({
  format: z.literal(1),
  branch: z.string(),
  title: z.string(),
  trunk: z.string(),
  epicId: z.string().nullable(),
  /** The branch's commit when it was last read. For a merged PR, the commit that was merged. */
  head: z.string(),
  /** Its latest heads, each with the one before. Where a person has rewritten the branch, that joins the two versions. */
  pushes: z.array(graftSchema).default([]),
  parents: z.array(z.string()),
  dependents: z.array(z.string()).default([]),
  /** A commit of the trunk that it needs, because one of its dependencies was merged by other means. */
  needs: z.string().nullable(),
  /** The branch that holds the merge of its parents, when no one parent has all that it needs. */
  mergeBranch: z.string().nullable(),
  isMergeBranchPushed: z.boolean().default(false),
  /** Its PR when that was last read. */
  pr: z
    .object({
      number: z.int(),
      url: z.string(),
      state: z.enum(["open", "closed", "merged"]),
      base: z.string(),
      mergeCommit: z.string().nullable(),
      closedAt: z.string().nullable(),
    })
    .nullable(),
  /** The base that we last chose for its PR. A PR with any other base has been moved by a person or by the forge. */
  target: z.string().nullable().default(null),
  /** A base that a person has given its PR. */
  chosenBase: z.string().nullable().default(null),
  /** The forge has closed its PR, because the base was deleted, and it has not been reopened yet. */
  isClosedWithBase: z.boolean().default(false),
  /** Set while it waits because a PR under it was closed: how often its watcher had been resumed by then. */
  heldAt: z.int().nullable().default(null),
  /** The closed PRs' branches that the operator has chosen to go on without. Their changes are then part of its own. */
  absorbed: z.array(z.string()).default([]),
  /** Its branch was deleted after the merge. If origin has it now, it has only been put back for a moment. */
  wasDeleted: z.boolean().default(false),
  /** A deleted base branch that has been put back so that its PR can be reopened, and that is to be deleted again. */
  restored: z.string().nullable().default(null),
});
export type StackEntry = z.infer<typeof stackEntrySchema>;

/** The nearest branches under a story whose changes it has to have. */
export interface Position {
  /** Not merged yet. */
  open: StackEntry[];
  merged: StackEntry[];
  /** Those of `merged` that went into a branch which no PR takes to the trunk. */
  stranded: StackEntry[];
  /** Closed without being merged. */
  closed: StackEntry[];
}

/** The ancestors that keep a story waiting for the operator: closed ones, and open ones that wait themselves. */
export function findHoldUp({ open, closed }: Position): string | undefined {
  const [dropped] = closed;
  if (dropped) return `It builds on ${dropped.pr?.url}, which was closed without being merged.`;
  const held = open.find(({ heldAt }) => heldAt !== null);
  return held && `It builds on ${held.pr?.url}, which waits because a PR under it was closed.`;
}
