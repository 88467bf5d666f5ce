import type { Gitlab } from "@gitbeaker/rest";
import { z } from "zod";
import type { Fetch } from "../../host/company-fetch.js";
import { clip, toOneLine } from "../../lib/text.js";
import { encodeForm, throwNoAnswer } from "../http.js";

type Requester = InstanceType<typeof Gitlab>["requester"];
type RequestOptions = NonNullable<Parameters<Requester["get"]>[1]>;

const errorSchema = z.object({
  message: z.unknown().optional(),
  error: z.string().optional(),
  error_description: z.string().optional(),
});

class GitLabError extends Error {
  readonly status: number;

  constructor(
    readonly response: Response,
    text: string,
  ) {
    super(`HTTP ${response.status}: ${clip(toOneLine(describeError(text)), 300)}`);
    this.status = response.status;
  }
}

/** A message can be a string, a list, or lists by field. A proxy or the rate limiter answers in plain text. */
function describeError(text: string): string {
  try {
    const { message, error, error_description } = errorSchema.parse(JSON.parse(text));
    const detail = error_description ?? message ?? error ?? text;
    return typeof detail === "string" ? detail : JSON.stringify(detail);
  } catch {
    return text;
  }
}

/**
 * Sends Gitbeaker's requests through our fetch, which knows the run's proxy and certificates and redacts its secrets.
 * Gitbeaker's own requester would also repeat a POST after a 502, and would drop the time at which a rate limit ends.
 */
export function createRequester(root: string, token: string, fetch: Fetch): Requester {
  async function send(method: string, endpoint: string, { body, searchParams, asStream }: RequestOptions = {}) {
    const { type, content } = await encodeBody(body);
    const response = await fetch(`${root.replace(/\/$/, "")}/${endpoint}${encodeQuery(searchParams)}`, {
      method,
      // Unlike PRIVATE-TOKEN, this header is dropped when a download is redirected to another host.
      headers: { authorization: `Bearer ${token}`, ...(type && { "content-type": type }) },
      body: content,
      // GitLab counts a conditional request like any other, and a cached page would not link to a page added since.
      cache: "no-store",
    }).catch(throwNoAnswer);
    if (!response.ok) throw new GitLabError(response, await response.text());
    return {
      status: response.status,
      headers: Object.fromEntries(response.headers),
      body: asStream ? response.body : JSON.parse((await response.text()) || "null"),
    };
  }
  return {
    get: (...request) => send("GET", ...request),
    post: (...request) => send("POST", ...request),
    put: (...request) => send("PUT", ...request),
    patch: (...request) => send("PATCH", ...request),
    delete: (...request) => send("DELETE", ...request),
  };
}

/** Gitbeaker's options are in camel case, and GitLab's parameters in snake case. */
function listParameters(options: Record<string, unknown> = {}): [string, unknown][] {
  return Object.entries(options)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => [name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`), value]);
}

function encodeQuery(options: RequestOptions["searchParams"]): string {
  const query = new URLSearchParams();
  for (const [name, value] of listParameters(options)) {
    if (Array.isArray(value)) for (const item of value) query.append(`${name}[]`, String(item));
    else query.append(name, String(value));
  }
  return query.size > 0 ? `?${query}` : "";
}

async function encodeBody(body: RequestOptions["body"]): Promise<{ type?: string; content?: string | ArrayBuffer }> {
  if (body instanceof FormData) return encodeForm(body);
  const fields = listParameters(body);
  return fields.length > 0 ? { type: "application/json", content: JSON.stringify(Object.fromEntries(fields)) } : {};
}
