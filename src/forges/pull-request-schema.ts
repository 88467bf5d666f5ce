import { z } from "zod";
import type { PullRequest } from "./forge.js";

/** The fields of a PR that are the same on GitHub and Gitea. */
export const pullRequestSchema = z.object({
  number: z.int(),
  html_url: z.string(),
  state: z.string(),
  merged_at: z.string().nullish(),
  body: z.string().nullish(),
  user: z.object({ login: z.string() }).nullish(),
});

export function toPullRequest(pr: z.infer<typeof pullRequestSchema>): PullRequest {
  const state = pr.merged_at ? "merged" : pr.state === "open" ? "open" : "closed";
  return { number: pr.number, url: pr.html_url, state, body: pr.body ?? "", author: pr.user?.login ?? "" };
}
