import { z } from "zod";
import { messageOf } from "../../domain/errors.js";
import { clip, oneLine } from "../../domain/text.js";
import { type ForgeFactory, REQUEST_TIMEOUT_MS, statusOf } from "./forge.js";
import { pullRequestSchema, toPullRequest } from "./pull-request-schema.js";

/** The most that Gitea gives by default, whatever is asked for. */
const PAGE = 50;

const repoSchema = z.object({
  archived: z.boolean(),
  has_pull_requests: z.boolean(),
  permissions: z.object({ push: z.boolean() }),
});
// `ref` turns into refs/pull/N/head once the branch is deleted; `label` keeps the branch's name.
const side = z.object({ label: z.string(), repo_id: z.int() });
const listedPrSchema = pullRequestSchema.extend({ head: side, base: side });
const labelSchema = z.object({ id: z.int(), name: z.string() });
const assigneesSchema = z.object({ assignees: z.array(z.object({ login: z.string() })).nullish() });

class GiteaError extends Error {
  readonly status: number;

  constructor(
    readonly response: Response,
    detail: string,
  ) {
    super(
      `HTTP ${response.status}: ${clip(oneLine(/"message": *"((?:[^"\\]|\\.)*)"/.exec(detail)?.[1] ?? detail), 300)}`,
    );
    this.status = response.status;
  }
}

export const gitea: ForgeFactory = ({ apiUrl, owner, repo }, token) => {
  const root = `${apiUrl}/repos/${encodeURIComponent(owner)}/${encodeURIComponent(repo)}`;

  async function send(method: string, path: string, body?: unknown): Promise<Response> {
    const response = await fetch(root + path, {
      method,
      headers: { authorization: `token ${token}`, "content-type": "application/json" },
      body: body === undefined ? undefined : asciiJson(body),
      signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
    }).catch((error: unknown) => {
      throw new Error(messageOf((error instanceof Error && error.cause) || error));
    });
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

  return {
    async obstacle() {
      const { archived, has_pull_requests, permissions } = await call(repoSchema, "GET", "");
      if (archived) return "the repository is archived";
      if (!has_pull_requests) return "its pull requests are turned off";
      return permissions.push ? undefined : "the token cannot push to it";
    },

    async findPullRequest(branch, baseBranch) {
      const path = `/pulls/${encodeURIComponent(baseBranch)}/${branch.split("/").map(encodeURIComponent).join("/")}`;
      const any = await call(pullRequestSchema, "GET", path).then(toPullRequest, (error: unknown) => {
        if (statusOf(error) !== 404) throw error;
      });
      if (any?.state !== "closed") return any ?? undefined;
      // That look-up gives one of a branch's PRs, whatever its state, and the list has no filter by branch.
      const all = await list(listedPrSchema, "/pulls", "&state=all");
      const ours = all
        .filter(({ head, base }) => head.label === branch && head.repo_id === base.repo_id)
        .map(toPullRequest);
      return ours.find(({ state }) => state !== "closed") ?? any;
    },

    async createPullRequest({ head, base, title, body, draft }) {
      // Gitea knows a draft by its title.
      return toPullRequest(
        await call(pullRequestSchema, "POST", "/pulls", { head, base, body, title: draft ? `WIP: ${title}` : title }),
      );
    },

    async setBody(number, body) {
      await call(z.unknown(), "PATCH", `/issues/${number}`, { body });
    },

    async addLabels(number, names) {
      // By name, the organisation's labels count too; a name that does not exist is silently dropped.
      const add = (labels: readonly string[]) =>
        call(z.array(labelSchema), "POST", `/issues/${number}/labels`, { labels });
      const present = await add(names);
      const missing = names.filter((name) => !present.some((label) => label.name === name));
      for (const name of missing) await call(labelSchema, "POST", "/labels", { name, color: "#ededed" });
      if (missing.length > 0) await add(missing);
    },

    async requestReview(number, login) {
      await call(z.unknown(), "POST", `/pulls/${number}/requested_reviewers`, { reviewers: [login] });
    },

    async assign(number, login) {
      // The list replaces the assignees.
      const { assignees } = await call(assigneesSchema, "GET", `/issues/${number}`);
      const logins = new Set([...(assignees ?? []).map((user) => user.login), login]);
      await call(z.unknown(), "PATCH", `/issues/${number}`, { assignees: [...logins] });
    },
  };
};

/** Gitea's JSON decoder garbles a multi-byte character that straddles one of its buffers. It reads escapes whole. */
function asciiJson(value: unknown): string {
  return JSON.stringify(value).replace(
    /[\u0080-\uFFFF]/g,
    (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
