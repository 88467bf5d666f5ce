import { z } from "zod";

export const forgeRefSchema = z.object({
  kind: z.enum(["github", "gitea"]),
  apiUrl: z.string(),
  owner: z.string(),
  repo: z.string(),
  /** `origin`, where that is a fork: branches are pushed there, and their PRs are opened here. */
  fork: z.object({ owner: z.string(), repo: z.string() }).optional(),
});

export type ForgeRef = z.infer<typeof forgeRefSchema>;

export function formatRepoName({ owner, repo }: Pick<ForgeRef, "owner" | "repo">): string {
  return `${owner}/${repo}`;
}
