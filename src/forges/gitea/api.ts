import { z } from "zod";
import type { Fetch } from "../../host/company-fetch.js";
import { clip, toOneLine } from "../../lib/text.js";
import { encodeForm, throwNoAnswer } from "../http.js";
import type { ForgeRef } from "../rules/ref.js";

/** Gitea's default maximum page size. It ignores a request for more. */
export const PAGE = 50;

/** Requests about one repository. Paths are relative to the repository's API address. */
export interface GiteaApi {
  /** Throws on an error status. */
  send(method: string, path: string, body?: unknown): Promise<Response>;
  call<T>(schema: z.ZodType<T>, method: string, path: string, body?: unknown): Promise<T>;
  list<T>(item: z.ZodType<T>, path: string, query?: string): Promise<T[]>;
  /** Downloads an attachment. It does not throw on an error status. */
  fetchAttachment(uuid: string): Promise<Response>;
  /** Returns the token's login, if the token has the scope to read it. */
  self(): Promise<string | undefined>;
  isForgejo(): Promise<boolean>;
}

export function encodeBranch(branch: string): string {
  return branch.split("/").map(encodeURIComponent).join("/");
}

class GiteaError extends Error {
  readonly status: number;

  constructor(
    readonly response: Response,
    detail: string,
  ) {
    const message = /"message": *"((?:[^"\\]|\\.)*)"/.exec(detail)?.[1] ?? detail;
    super(`HTTP ${response.status}: ${clip(toOneLine(message), 300)}`);
    this.status = response.status;
  }
}

export function createGiteaApi({ apiUrl, owner, repo }: ForgeRef, token: string, fetch: Fetch): GiteaApi {
  const root = `${apiUrl}/repos/${encodeURIComponent(owner)}/${encodeURIComponent(repo)}`;

  async function send(method: string, path: string, body?: unknown): Promise<Response> {
    const { type, content } = await encodeBody(body);
    const response = await fetch(root + path, {
      method,
      headers: { authorization: `token ${token}`, "content-type": type },
      body: content,
    }).catch(throwNoAnswer);
    if (!response.ok) throw new GiteaError(response, await response.text());
    return response;
  }

  async function call<T>(schema: z.ZodType<T>, method: string, path: string, body?: unknown): Promise<T> {
    return schema.parse(await (await send(method, path, body)).json());
  }

  async function list<T>(item: z.ZodType<T>, path: string, query = ""): Promise<T[]> {
    const items: T[] = [];
    for (let page = 1; ; page++) {
      const response = await send("GET", `${path}?limit=${PAGE}&page=${page}${query}`);
      // A PR that Gitea cannot render is listed as null.
      const batch = z.array(item.nullable()).parse(await response.json());
      items.push(...batch.filter((entry) => entry !== null));
      if (batch.length === 0 || items.length >= Number(response.headers.get("x-total-count") ?? Infinity)) return items;
    }
  }

  async function self(): Promise<string | undefined> {
    const response = await fetch(`${apiUrl}/user`, { headers: { authorization: `token ${token}` } });
    return response.ok ? z.object({ login: z.string() }).parse(await response.json()).login : undefined;
  }

  async function isForgejo(): Promise<boolean> {
    const response = await fetch(`${apiUrl}/version`, { headers: { authorization: `token ${token}` } });
    // Its version also says which of Gitea's it is compatible with, as in 11.0.1+gitea-1.22.0.
    return (
      response.ok &&
      z
        .object({ version: z.string() })
        .parse(await response.json())
        .version.includes("+gitea-")
    );
  }

  function fetchAttachment(uuid: string): Promise<Response> {
    const url = `${apiUrl.replace(/\/api\/v1$/, "")}/attachments/${uuid}`;
    return fetch(url, { headers: { authorization: `token ${token}` }, cache: "no-store" });
  }

  return { send, call, list, fetchAttachment, self, isForgejo };
}

async function encodeBody(body: unknown): Promise<{ type: string; content: string | ArrayBuffer | undefined }> {
  if (body instanceof FormData) return encodeForm(body);
  return { type: "application/json", content: body === undefined ? body : toAsciiJson(body) };
}

/**
 * Gitea's JSON decoder corrupts a multi-byte character that spans two of its buffers, so those characters are escaped.
 */
function toAsciiJson(value: unknown): string {
  return JSON.stringify(value).replace(
    /[\u0080-\uFFFF]/g,
    (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
