import { z } from "zod";

export const issueRefSchema = z.object({
  kind: z.literal("issue"),
  number: z.int(),
  url: z.string(),
  /**
   * A digest of the issue's text when it was labelled. It is kept until the run that the label asked for has started.
   */
  vouched: z.string().optional(),
});
export type IssueRef = z.infer<typeof issueRefSchema>;

/** The issue that an address names, and its repository as `owner/name`. */
export function parseIssueUrl(text: string): (IssueRef & { hostname: string; repo: string }) | undefined {
  const address = text.trim();
  if (!/^https?:\/\//i.test(address) || !URL.canParse(address)) return undefined;
  const url = new URL(address);
  const [, repo, number] = /([^/]+\/[^/]+)\/issues\/(\d{1,9})\/?$/.exec(url.pathname) ?? [];
  if (!repo) return undefined;
  return { kind: "issue", number: Number(number), url: url.origin + url.pathname, hostname: url.hostname, repo };
}
