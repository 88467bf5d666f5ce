import { z } from "zod";
import { layerSchema } from "../../config/rules/layer.js";
import { ciFailureSchema } from "../../forges/rules/ci-failure.js";
import { InputError } from "../../lib/errors.js";
import { storySchema } from "../../run/rules/story.js";

// A job is a run on a change that exists already: a PR, a range or a branch.

export const JOB_KINDS = ["review", "converge", "merge-gate"] as const;
export type JobKind = (typeof JOB_KINDS)[number];

/** What a converge run has to put right: the panel's findings, comments, conflicts, a red merge-gate or a failed CI. */
export const SOURCES = ["panel", "comments", "conflicts", "gate", "ci"] as const;
export type Source = (typeof SOURCES)[number];

const targetSchema = z.discriminatedUnion("kind", [
  /** `url` is the address that named it. */
  z.object({ kind: z.literal("pr"), number: z.int(), url: z.string().nullable() }),
  z.object({ kind: z.literal("range"), base: z.string(), head: z.string() }),
  z.object({ kind: z.literal("branch"), name: z.string() }),
]);
export type Target = z.infer<typeof targetSchema>;

export const jobRequestSchema = z.object({
  taskId: z.string(),
  repo: z.string(),
  layers: z.array(layerSchema),
  kind: z.enum(JOB_KINDS),
  source: z.enum(SOURCES),
  target: targetSchema,
  /** The address of a watched PR. It tells which of a fork's remotes has that number. */
  watchedUrl: z.string().optional(),
  /** In place of the PR's base, or of the default branch. */
  base: z.string().nullable(),
  /** In place of the PR's own text. */
  story: storySchema.nullable(),
  criteria: z.string().nullable(),
  /** Whether it may write to the forge: a review its comments, the others their push and replies. */
  publish: z.boolean(),
  resolveOnly: z.boolean(),
  expect: z.object({ repo: z.string().nullable(), head: z.string().nullable(), base: z.string().nullable() }),
});
export type JobRequest = z.infer<typeof jobRequestSchema>;

/** A thread in which somebody trusted has said something that has had no reply. */
const openThreadSchema = z.object({
  id: z.string(),
  /** The comments that a reply answers, as `kind:id`. */
  keys: z.array(z.string()),
  thread: z.string(),
  author: z.string(),
  url: z.string(),
  path: z.string().nullable(),
  line: z.int().nullable(),
  text: z.string(),
});
export type OpenThread = z.infer<typeof openThreadSchema>;

/** A job's part of a plan. */
export const prJobSchema = z.object({
  kind: z.enum(JOB_KINDS),
  source: z.enum(SOURCES),
  /** The command that asked for it, and a digest of what it asked. */
  ask: z.string(),
  fingerprint: z.string(),
  pr: z.object({ number: z.int(), url: z.string(), branch: z.string() }).nullable(),
  headRef: z.string(),
  /** The commit that it starts from, and that its push is leased on. */
  head: z.string(),
  baseTip: z.string(),
  behind: z.boolean(),
  /** Whether its first commit merges `baseTip`. */
  merges: z.boolean(),
  /** Whether round 1 has no coder, and only judges what is there. */
  intake: z.boolean(),
  conflicts: z.array(z.string()),
  /** What reviewers are shown the change from, where that is not the base. */
  reviewFrom: z.string().nullable(),
  claims: z.array(openThreadSchema),
  ciFailures: z.array(ciFailureSchema),
});
export type PrJob = z.infer<typeof prJobSchema>;

export type DeclinedStatus =
  | "not_found"
  | "repo_mismatch"
  | "fork_unsupported"
  | "merged"
  | "pr_closed"
  | "head_moved"
  | "base_moved"
  | "no_conflict"
  | "already_clean"
  | "conflict"
  | "conflict_unsupported"
  | "resolved"
  | "busy"
  | "cancelled";

/** An outcome that needs no run. Nothing was spent, and nothing was changed. */
export interface Declined {
  declined: DeclinedStatus;
  message: string;
  about?: Pick<PrJob, "pr" | "headRef" | "head" | "baseTip" | "behind"> & { baseRef: string };
  paths?: string[];
  fingerprints?: { config: string; settings: string };
}

export class DeclinedError extends InputError {
  constructor(readonly outcome: Declined) {
    super(outcome.message);
  }
}

export function parseTarget(given: string): Target {
  const text = given.trim();
  const number = /^#?(\d{1,9})$/.exec(text)?.[1] ?? /^https?:\/\/.*\/pulls?\/(\d{1,9})(?:[/?#].*)?$/i.exec(text)?.[1];
  if (number) return { kind: "pr", number: Number(number), url: text.includes("://") ? text : null };
  const [base = "", head, more] = text.split(/\.{2,3}/);
  if (!base || more !== undefined || /^-|\s|:\/\//.test(text) || head?.startsWith("-"))
    throw new InputError(`"${given}" is not a PR (142, #142 or its URL), a base..head range or a branch.`);
  return head === undefined ? { kind: "branch", name: base } : { kind: "range", base, head: head || "HEAD" };
}

export function describeTarget(target: Target): string {
  if (target.kind === "pr") return `#${target.number}`;
  return target.kind === "range" ? `${target.base}..${target.head}` : target.name;
}

/** The forge and the repository that a PR's address names. */
export function repoOfUrl(url: string): { hostname: string; name: string } {
  const { hostname, pathname } = new URL(url);
  return { hostname, name: /([^/]+\/[^/]+)\/pulls?\/\d/i.exec(pathname)?.[1] ?? "" };
}
