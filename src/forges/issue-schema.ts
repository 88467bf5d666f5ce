import { z } from "zod";
import type { Issue } from "./forge.js";

/** The fields of an issue that are the same on GitHub and Gitea. */
export const issueSchema = z.object({
  number: z.int(),
  html_url: z.string(),
  title: z.string(),
  body: z.string().nullish(),
  state: z.string(),
  user: z.object({ login: z.string() }).nullish(),
  labels: z.array(z.union([z.string(), z.object({ name: z.string() }).transform(({ name }) => name)])),
  created_at: z.string(),
  updated_at: z.string(),
  pull_request: z.unknown().optional(),
});

export const blockerSchema = issueSchema
  .pick({ number: true, html_url: true, state: true })
  .transform(({ number, html_url: url, state }) => ({ number, url, open: state === "open" }));

/** Converts the entries that are issues, and drops the PRs. */
export function toIssues(found: readonly z.infer<typeof issueSchema>[]): Issue[] {
  return found
    .filter(({ pull_request }) => !pull_request)
    .map(({ number, html_url: url, title, body, state, user, labels, created_at, updated_at }) => ({
      number,
      url,
      title,
      labels,
      body: body ?? "",
      open: state === "open",
      author: user?.login ?? "",
      createdAt: created_at,
      updatedAt: updated_at,
    }));
}

/**
 * Repeats the server's filter, because Gitea ignores a label that does not exist and GitHub splits a name at its
 * commas.
 */
export function hasLabels({ labels }: Issue, wanted: readonly string[]): boolean {
  return wanted.every((name) => labels.some((label) => label.toLowerCase() === name.toLowerCase()));
}
