import { z } from "zod";
import { InputError } from "../../lib/errors.js";
import { clip } from "../../lib/text.js";

const lithosRefSchema = z.object({
  kind: z.literal("lithos"),
  url: z.string(),
  agent: z.string(),
  id: z.string(),
  /** The claim's aspect. */
  route: z.string(),
  /** Approval completes the task, in place of a merge. */
  completes: z.boolean(),
});
export type LithosRef = z.infer<typeof lithosRefSchema>;

const issueRefSchema = z.object({
  kind: z.literal("issue"),
  number: z.int(),
  url: z.string(),
  /** A digest of the text that its label vouched for, until the run that the label asked for has begun. */
  vouched: z.string().optional(),
});
export type IssueRef = z.infer<typeof issueRefSchema>;

const labRefSchema = z.object({ kind: z.literal("lab"), number: z.int(), url: z.string(), agent: z.string() });
export type LabRef = z.infer<typeof labRefSchema>;

/** Where a story is kept, and its status shown. */
export const trackerRefSchema = z.discriminatedUnion("kind", [lithosRefSchema, issueRefSchema, labRefSchema]);
export type TrackerRef = z.infer<typeof trackerRefSchema>;

/** The issue that an address names, and its repository as `owner/name`. */
export function parseIssueUrl(text: string): (IssueRef & { hostname: string; repo: string }) | undefined {
  const url = /^https?:\/\//i.test(text.trim()) && URL.canParse(text.trim()) ? new URL(text.trim()) : undefined;
  const [, repo, number] = /([^/]+\/[^/]+)\/issues\/(\d{1,9})\/?$/.exec(url?.pathname ?? "") ?? [];
  if (!url || !repo) return undefined;
  return { kind: "issue", number: Number(number), url: url.origin + url.pathname, hostname: url.hostname, repo };
}

/** A tracker's id names a folder and a workflow. */
export function requireTaskId(id: string): string {
  if (/^[A-Za-z0-9][\w.:-]{0,127}$/.test(id)) return id;
  throw new InputError(
    `${JSON.stringify(clip(id, 150))} cannot be a task id. It must be up to 128 letters, digits, dots, colons, hyphens and underscores.`,
  );
}
