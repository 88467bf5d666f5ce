import { z } from "zod";
import { digest } from "../../../lib/digest.js";

export const linearRefSchema = z.object({
  kind: z.literal("linear"),
  /** The issue's UUID. Unlike its identifier, that stays the same when it moves to another team. */
  id: z.string(),
  /** Its address when it was found, without the title. Linear redirects that after a move. */
  storyUrl: z.string(),
  /** A digest of its text when it was labelled. It is kept until the run that the label asked for has started. */
  vouched: z.string().optional(),
});
export type LinearRef = z.infer<typeof linearRefSchema>;

export function makeLinearRef({ id, url }: { id: string; url: string }): LinearRef {
  return { kind: "linear", id, storyUrl: parseLinearUrl(url)?.url ?? url };
}

export function makeLinearTaskId(issueId: string): string {
  return `linear-${digest(["linear", issueId], 12)}`;
}

export function isLinearUrl(address: string): boolean {
  return /^https?:\/\/(?:www\.)?linear\.app(?:\/|$)/i.test(address.trim());
}

/** The issue that an address names, and that address without the title. */
export function parseLinearUrl(address: string): { workspace: string; identifier: string; url: string } | undefined {
  if (!isLinearUrl(address)) return undefined;
  const [, name, key] = /^\/([\w%-]+)\/issue\/([a-z\d]+-\d+)(?:\/|$)/i.exec(new URL(address.trim()).pathname) ?? [];
  if (!name || !key) return undefined;
  const workspace = name.toLowerCase();
  const identifier = key.toUpperCase();
  return { workspace, identifier, url: `https://linear.app/${workspace}/issue/${identifier}` };
}
