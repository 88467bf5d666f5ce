import { createHash } from "node:crypto";
import type { Dispatcher } from "undici";
import { cancellationSignal } from "../host/cancellation.js";
import { companyFetch, type Fetch, type FetchOptions } from "../host/company-fetch.js";
import type { Environment } from "../lib/environment.js";
import { redact, secretsIn } from "../lib/secrets.js";

const REQUEST_TIMEOUT_MS = 30_000;
const CACHE_BYTES = 32 * 1024 * 1024;

/** Questions that a token may not be allowed to ask. A refusal has no ETag and counts, so it is believed for a while. */
const OPTIONAL = /\/(?:status|check-runs|actions\/runs|permission|user|assignees\/[^/]+)(?:\?|$)/;
const REFUSAL_MS = 3600_000;

interface Remembered {
  status: number;
  at: number;
  body: string;
  headers: Headers;
}

/**
 * HTTP for forges. A GET that it has made before is conditional, and GitHub does not count a 304 against the rate
 * limit, so a PR on which nothing happens is free to poll.
 */
export class ForgeHttp {
  private readonly cache = new Map<string, Remembered>();
  private readonly dispatchers = new Map<string, Dispatcher>();
  private bytes = 0;

  /** For one environment: through its company's proxy, and with none of its credentials in a body. */
  for(env: Environment, token: string): Fetch {
    const secrets = [token, ...secretsIn(env)];
    return (url, init = {}) => {
      const body = typeof init.body === "string" ? redact(init.body, secrets) : init.body;
      return this.cached(url, { ...init, body }, companyFetch(env, this.dispatchers));
    };
  }

  private async cached(url: string, init: FetchOptions, send: Fetch): Promise<Response> {
    const headers = new Headers(init.headers);
    const key = createHash("sha256")
      .update(`${headers.get("authorization")} ${headers.get("accept")} ${url}`)
      .digest("hex");
    const reads = (init.method ?? "GET") === "GET" && init.cache !== "no-store";
    const known = reads ? this.cache.get(key) : undefined;
    if (known?.status === 200) headers.set("if-none-match", known.headers.get("etag") ?? "");
    else if (known && Date.now() - known.at < REFUSAL_MS) return new Response(known.body, known);

    const response = await send(url, {
      ...init,
      headers: [...headers],
      signal: AbortSignal.any([AbortSignal.timeout(REQUEST_TIMEOUT_MS), cancellationSignal() ?? []].flat()),
    });
    const { status } = response;
    const refused = (status === 403 || status === 404) && OPTIONAL.test(url);
    const keeps = reads && (refused || (status === 200 && response.headers.has("etag")));
    const fresh = keeps
      ? { status, at: Date.now(), body: await response.text(), headers: new Headers([...response.headers]) }
      : undefined;
    const answer = status === 304 ? known : fresh;
    if (!answer) return response;
    const limited = refused && rateLimitWait(Object.assign(new Error(answer.body), { status, response })) !== undefined;
    if (!limited) this.remember(key, answer);
    return new Response(answer.body, answer);
  }

  private remember(key: string, answer: Remembered): void {
    this.forget(key);
    this.cache.set(key, answer);
    this.bytes += answer.body.length;
    for (const oldest of this.cache.keys()) {
      if (this.bytes <= CACHE_BYTES) break;
      this.forget(oldest);
    }
  }

  private forget(key: string): void {
    this.bytes -= this.cache.get(key)?.body.length ?? 0;
    this.cache.delete(key);
  }
}

/** GitHub asks for a minute where it names no time. */
const UNSAID_MS = 60_000;
const LONGEST_MS = 3_700_000;

/** If an error comes of a forge's rate limit, how many milliseconds to wait. */
export function rateLimitWait(error: unknown): number | undefined {
  if (!(error instanceof Error)) return undefined;
  const { status, response } = error as { status?: number; response?: { headers?: Headers | Record<string, string> } };
  if (status !== 403 && status !== 429) return rateLimitWait(error.cause);
  const headers = new Headers(response?.headers);
  const [after, reset] = [headers.get("retry-after"), headers.get("x-ratelimit-reset")];
  const spent = headers.get("x-ratelimit-remaining") === "0";
  if (status === 403 && !after && !spent && !/rate limit/i.test(error.message)) return undefined;
  const told = after
    ? Number(after) * 1000 || Date.parse(after) - Date.now()
    : spent
      ? Number(reset) * 1000 - Date.now()
      : Number.NaN;
  return Math.min(LONGEST_MS, Math.max(0, Number.isNaN(told) ? UNSAID_MS : told) + 1000);
}
