import { text } from "../../../config/rules/values.js";
import { InputError } from "../../../lib/errors.js";

/** Its keys in the `[orchestrator]` table. */
export const lithosKeys = {
  lithos_url: text
    .optional()
    .describe(
      "The address of the Lithos server. --lithos-url and LITHOS_URL override it. Without an address, Lithos is never called.",
    ),
  agent_id: text
    .optional()
    .describe(
      "The name that this host uses in Lithos, by default story-develop-<host>. Two hosts with the same name can both claim one task.",
    ),
};

/** The server's address, without the path of either MCP transport. */
export function parseLithosUrl(given: string, source: string): string {
  const url = /^https?:\/\//i.test(given.trim()) && URL.canParse(given.trim()) ? new URL(given.trim()) : undefined;
  if (!url || url.username || url.password)
    throw new InputError(`The Lithos address in ${source} must start with http:// or https://, and hold no login.`);
  return url.origin + url.pathname.replace(/(?:\/(?:mcp|sse))?\/*$/, "");
}
