import { z } from "zod";

/** If two kinds match a remote, the first one wins. */
export const FORGE_KINDS = ["gitea", "github"] as const;

export const forgeRefSchema = z.object({
  kind: z.enum(FORGE_KINDS),
  apiUrl: z.string(),
  owner: z.string(),
  repo: z.string(),
  /** Set if `origin` is a fork. Branches are pushed to the fork, and PRs are opened on `owner`/`repo`. */
  fork: z.object({ owner: z.string(), repo: z.string() }).optional(),
});

export type ForgeRef = z.infer<typeof forgeRefSchema>;

export function formatRepoName({ owner, repo }: Pick<ForgeRef, "owner" | "repo">): string {
  return `${owner}/${repo}`;
}
