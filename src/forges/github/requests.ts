import type { Octokit } from "@octokit/rest";
import type { z } from "zod";
import { getHttpStatus } from "../forge.js";
import { rateLimitWait } from "../http.js";

const PAGE = 100;

/** A full page is followed by a look at the next: its `Link` header may be from the cache, and not know of one. */
export async function all<T>(page: (query: { per_page: number; page: number }) => Promise<T[]>): Promise<T[]> {
  const items: T[] = [];
  for (let number = 1; items.length === (number - 1) * PAGE; number++)
    items.push(...(await page({ per_page: PAGE, page: number })));
  return items;
}

/** A fine-grained token, or an app's, is not allowed to ask everything. Nor does every plan have every feature. */
export function unlessHidden(error: unknown): undefined {
  if (getHttpStatus(error) === 404 || (getHttpStatus(error) === 403 && rateLimitWait(error) === undefined))
    return undefined;
  throw error;
}

/** Undefined if the token may not know, or the answer has not all that the schema asks for. */
export async function askGraphql<T>(
  octokit: Octokit,
  query: string,
  variables: Record<string, unknown>,
  schema: z.ZodType<T>,
): Promise<T | undefined> {
  const data = await octokit.graphql(query, variables).catch((error: { errors?: { type?: string }[] }) => {
    // A query's own errors come with the status 200.
    if (!error.errors) return unlessHidden(error);
    if (error.errors.every(({ type }) => type === "FORBIDDEN" || type === "NOT_FOUND")) return undefined;
    throw error;
  });
  return schema.safeParse(data).data;
}
