import { createHash } from "node:crypto";
import { LRUCache } from "lru-cache";
import type { Dispatcher } from "undici";
import { getCancellationSignal } from "../host/cancellation.js";
import { createCompanyFetch, type Fetch, type FetchOptions } from "../host/company-fetch.js";
import type { Environment } from "../lib/environment.js";
import { getErrorCode, getErrorMessage, RateLimitError } from "../lib/errors.js";
import { listSecrets, redact } from "../lib/secrets.js";

const REQUEST_TIMEOUT_MS = 30_000;
const CACHE_BYTES = 32 * 1024 * 1024;

/**
 * Requests that a token may not be allowed to make. A refusal has no ETag and counts against the rate limit, so it is
 * cached for an hour.
 */
const OPTIONAL = /\/(?:status|check-runs|actions\/runs|permission|user|assignees\/[^/]+)(?:\?|$)/;
const REFUSAL_MS = 3600_000;

interface CachedResponse {
  status: number;
  body: string;
  headers: Headers;
}

/**
 * The HTTP client for forges. A repeated GET is sent as a conditional request. GitHub does not count a 304 against the
 * rate limit, so polling an idle PR is free.
 */
export class ForgeHttp {
  private readonly cache = new LRUCache<string, CachedResponse>({
    maxSize: CACHE_BYTES,
    sizeCalculation: ({ body }, key) => key.length + body.length,
  });
  private readonly dispatchers = new Map<string, Dispatcher>();

  /** Returns a fetch that uses this environment's proxy and redacts its credentials from request bodies. */
  for(env: Environment, token: string): Fetch {
    const secrets = [token, ...listSecrets(env)];
    return (url, init = {}) => {
      const body = typeof init.body === "string" ? redact(init.body, secrets) : init.body;
      return this.sendCached(url, { ...init, body }, createCompanyFetch(env, this.dispatchers));
    };
  }

  private async sendCached(url: string, init: FetchOptions, send: Fetch): Promise<Response> {
    const headers = new Headers(init.headers);
    const key = createHash("sha256")
      .update(`${headers.get("authorization")} ${headers.get("accept")} ${url}`)
      .digest("hex");
    const isCacheable = (init.method ?? "GET") === "GET" && init.cache !== "no-store";
    const cached = isCacheable ? this.cache.get(key) : undefined;
    if (cached?.status === 200) headers.set("if-none-match", cached.headers.get("etag") ?? "");
    else if (cached) return new Response(cached.body, cached);

    const response = await send(url, {
      ...init,
      headers: [...headers],
      signal: AbortSignal.any([AbortSignal.timeout(REQUEST_TIMEOUT_MS), getCancellationSignal() ?? []].flat()),
    });
    const { status } = response;
    if (status === 304 && cached) return new Response(cached.body, cached);
    const isRefused = (status === 403 || status === 404) && OPTIONAL.test(url);
    const hasEtag = status === 200 && response.headers.has("etag");
    if (!isCacheable || !(isRefused || hasEtag)) return response;

    const fresh = { status, body: await response.text(), headers: new Headers([...response.headers]) };
    if (hasEtag) this.cache.set(key, fresh);
    else if (getRateLimitWait(Object.assign(new Error(fresh.body), { status, response })) === undefined)
      this.cache.set(key, fresh, { ttl: REFUSAL_MS });
    return new Response(fresh.body, fresh);
  }
}

/** Rethrows the error of a fetch that got no response, with the cause in place of fetch's own "fetch failed". */
export function throwNoAnswer(error: unknown): never {
  const cause = (error instanceof Error && error.cause) || error;
  throw Object.assign(new Error(getErrorMessage(cause) || getErrorCode(cause)), { name: "NoAnswerError" });
}

/** The fetch that goes through a proxy does not recognise Node's `FormData`, so a form is encoded first. */
export async function encodeForm(form: FormData): Promise<{ type: string; content: ArrayBuffer }> {
  const encoded = new Response(form);
  return { type: encoded.headers.get("content-type") ?? "", content: await encoded.arrayBuffer() };
}

/** GitHub asks clients to wait a minute when its response names no time. */
const DEFAULT_WAIT_MS = 60_000;
const MAX_WAIT_MS = 3_700_000;

/** Returns how many milliseconds to wait if an error was caused by a rate limit, and otherwise undefined. */
export function getRateLimitWait(error: unknown): number | undefined {
  if (error instanceof RateLimitError) return error.waitMs;
  if (!(error instanceof Error)) return undefined;
  const { status, response } = error as { status?: number; response?: { headers?: Headers | Record<string, string> } };
  if (status !== 403 && status !== 429) return getRateLimitWait(error.cause);
  const headers = new Headers(response?.headers);
  const retryAfter = headers.get("retry-after");
  const isUsedUp = headers.get("x-ratelimit-remaining") === "0";
  if (status === 403 && !retryAfter && !isUsedUp && !/rate limit/i.test(error.message)) return undefined;
  let waitMs = Number.NaN;
  if (retryAfter) waitMs = Number(retryAfter) * 1000 || Date.parse(retryAfter) - Date.now();
  else if (isUsedUp) waitMs = Number(headers.get("x-ratelimit-reset")) * 1000 - Date.now();
  return Math.min(MAX_WAIT_MS, Math.max(0, Number.isNaN(waitMs) ? DEFAULT_WAIT_MS : waitMs) + 1000);
}
