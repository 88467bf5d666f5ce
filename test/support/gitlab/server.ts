// A stand-in for a self-managed GitLab on loopback, installed under a path, with its projects in a nested group.
// A request that its route does not take, or text that would run a quick action, is kept in `violations`.
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { sendJson, serve } from "../http.js";
import { scratchFolder } from "../world.js";
import { loadDescription } from "./description.js";
import { git, serveGit } from "./git.js";
import { ISSUE_ROUTES } from "./issues.js";
import { MERGE_REQUEST_ROUTES } from "./merge-requests.js";
import { NOTE_ROUTES } from "./notes.js";
import { PIPELINE_ROUTES } from "./pipelines.js";
import { PROJECT_ROUTES, roleOf } from "./projects.js";
import { digits, FORBIDDEN, NOT_FOUND, ROLES } from "./routes.js";

const ROOT = "/gitlab";
export const GROUP = "acme/platform";

const ROUTES = Object.entries({
  ...PROJECT_ROUTES,
  ...MERGE_REQUEST_ROUTES,
  ...NOTE_ROUTES,
  ...ISSUE_ROUTES,
  ...PIPELINE_ROUTES,
}).map(([name, route]) => ({
  ...route,
  name,
  pattern: new RegExp(`^${name.replace(" ", ` ${ROOT}/api/v4`).replace(/\{(\w+)\}/g, "(?<$1>[^/]+)")}$`),
  schema: z.strictObject({ ...route.takes, ...(route.paged && { page: digits, per_page: digits }) }),
}));

const TOKENS = {
  "dummy-gitlab-token": { login: "operator", scopes: ["api"] },
  "dummy-developer-token": { login: "developer", scopes: ["api"] },
  "dummy-bot-token": { login: "project_7_bot_4f2a", scopes: ["api"] },
  "dummy-contributor-token": { login: "contributor", scopes: ["api"] },
  "dummy-read-only-token": { login: "reader", scopes: ["api"] },
  "dummy-read-api-token": { login: "operator", scopes: ["read_api", "write_repository"] },
};
const MEMBERS = {
  operator: ROLES.maintainer,
  maintainer: ROLES.maintainer,
  developer: ROLES.developer,
  project_7_bot_4f2a: ROLES.developer,
  reader: ROLES.reporter,
};
const SETTINGS = {
  visibility: "public",
  archived: false,
  merge_method: "merge",
  remove_source_branch_after_merge: true,
  enforce_auth_checks_on_uploads: false,
  repository_access_level: "enabled",
  merge_requests_access_level: "enabled",
  builds_access_level: "enabled",
};

/** It does not spare code blocks, since GitLab's versions disagree on where those end. */
const QUICK_ACTION = /^\/(?:merge|approve|close|reopen|assign|label|target_branch|rebase|move|clone)(?: |$)/im;

async function readBody({ headers }, raw) {
  if (raw.length === 0) return {};
  const response = new Response(raw, { headers: { "content-type": headers["content-type"] } });
  return headers["content-type"].startsWith("multipart/")
    ? Object.fromEntries(await response.formData())
    : response.json();
}

function cutPage(items, url) {
  const size = Math.min(100, Number(url.searchParams.get("per_page") ?? 20));
  const page = Number(url.searchParams.get("page") ?? 1);
  const next = new URL(url);
  next.searchParams.set("page", page + 1);
  next.searchParams.set("per_page", size);
  const headers = items.length > page * size ? { link: `<${next}>; rel="next"`, "x-next-page": page + 1 } : {};
  return [200, items.slice((page - 1) * size, page * size).filter(Boolean), headers];
}

export async function startGitLab() {
  const dir = scratchFolder("gitlab");
  const findPublishedProblems = await loadDescription();
  const projects = [];
  const violations = [];
  const expired = new Set();
  /** `forMs` spends the rate limit for that long, from the next request that `on` matches. */
  const limit = { refused: 0, forMs: 0, on: /./, until: 0 };

  const findProject = (name) => projects.find(({ id, path }) => name === path || name === String(id));
  const maySee = (project, login) => project && (project.settings.visibility !== "private" || roleOf(project, login));

  async function answer(route, { params, input, url }, { login, scopes }) {
    if (!route.name.startsWith("GET") && !scopes.includes("api")) return [403, { error: "insufficient_scope" }];
    const project = params.id && findProject(params.id);
    if (params.id && !maySee(project, login)) return [404, { message: "404 Project Not Found" }];
    if (route.role && roleOf(project, login) < route.role) return FORBIDDEN;
    const [, series, number] = /\/(issues|merge_requests)\/(\d+)/.exec(url.pathname) ?? [];
    const found =
      series &&
      (series === "issues" ? project.issues : project.mergeRequests).find((each) => each.number === Number(number));
    if (series && !found) return NOT_FOUND;
    const subject = series === "issues" ? { issue: found } : { mr: found };
    const answered = await route.answer({ project, ...subject, params, input, login, scopes });
    return route.paged && answered[0] === 200 ? cutPage(answered[1], url) : answered;
  }

  async function serveApi(request, url, raw) {
    const line = `${request.method} ${url.pathname}`;
    const complain = (problems) => violations.push(...problems.map((problem) => `${line}: ${problem}`));
    const token = /^Bearer (.*)/.exec(request.headers.authorization ?? "")?.[1];
    if (expired.has(token)) return [401, { error: "invalid_token", error_description: "Token is expired." }];
    if (!TOKENS[token]) return [401, { message: "401 Unauthorized" }];
    const route = ROUTES.find(({ pattern }) => pattern.test(line));
    if (!route) return complain(["no such operation"]) && NOT_FOUND;

    const groups = Object.entries(route.pattern.exec(line).groups ?? {});
    const params = Object.fromEntries(groups.map(([key, value]) => [key, decodeURIComponent(value)]));
    const [query, body] = [Object.fromEntries(url.searchParams), await readBody(request, raw)];
    const { data: input, error } = route.schema.safeParse({ ...query, ...body });
    if (error) {
      complain(
        error.issues.map(({ keys, path, message }) => (keys ? `unknown parameter ${keys}` : `${path}: ${message}`)),
      );
      return [400, { error: "a parameter is invalid" }];
    }
    const action = QUICK_ACTION.exec((input.description ?? input.body ?? "").replaceAll("\r", ""));
    if (action) complain([`it runs the quick action ${action[0]}`]);
    const answered = await answer(route, { params, input, url }, TOKENS[token]);
    complain(findPublishedProblems(route.name, { query, body }, answered));
    return answered;
  }

  function serveRepository(request, response, path, raw) {
    const token = atob(request.headers.authorization?.split(" ")[1] ?? "").split(":")[1];
    const caller = !expired.has(token) && TOKENS[token];
    if (!caller) return response.writeHead(401, { "www-authenticate": 'Basic realm="GitLab"' }).end();
    const project = findProject(path.slice(1).split(".git/")[0]);
    if (!maySee(project, caller.login)) return response.writeHead(404).end();
    if (request.url.includes("git-receive-pack") && roleOf(project, caller.login) < ROLES.developer)
      return response.writeHead(403).end();
    serveGit(dir, path, request, raw, response);
  }

  const server = await serve(async (request, response, raw) => {
    const url = new URL(request.url, server.url);
    if (url.pathname.startsWith(`${ROOT}/`) && url.pathname.includes(".git/"))
      return serveRepository(request, response, url.pathname.slice(ROOT.length), raw);
    if (limit.forMs && limit.on.test(`${request.method} ${url.pathname}`))
      [limit.until, limit.forMs] = [Date.now() + limit.forMs, 0];
    if (Date.now() < limit.until) {
      limit.refused++;
      const headers = { "retry-after": Math.ceil((limit.until - Date.now()) / 1000), "ratelimit-remaining": 0 };
      return response.writeHead(429, { "content-type": "text/plain", ...headers }).end("Retry later\n");
    }
    const [status, reply, headers] = await serveApi(request, url, raw);
    if (reply === undefined || Buffer.isBuffer(reply)) response.writeHead(status).end(reply);
    else sendJson(response, status, reply, headers);
  });
  const url = server.url + ROOT;

  function addProject(world, source, { owner, name, ...fields }) {
    const path = `${owner}/${name}`;
    const project = {
      id: projects.length + 1,
      name,
      path,
      url: `${url}/${path}`,
      dir: join(dir, `${path}.git`),
      settings: { ...SETTINGS },
      members: { ...MEMBERS },
      nextIssue: 1,
      issues: [],
      mergeRequests: [],
      pipelines: [],
      protections: [],
      uploads: [],
      ...fields,
    };
    world.git(source, "clone", "--bare", ".", project.dir);
    // The clone has packed its refs. This gives the default branch a file of its own again, for `tip`.
    writeFileSync(join(project.dir, git(project, "symbolic-ref", "HEAD")), `${git(project, "rev-parse", "HEAD")}\n`);
    git(project, "config", "transfer.hideRefs", "refs/keep-around");
    git(project, "config", "uploadpack.allowAnySHA1InWant", "true");
    projects.push(project);
    return project;
  }

  return {
    url,
    violations,
    limit,
    expired,
    token: "dummy-gitlab-token",
    readOnlyToken: "dummy-read-only-token",
    env: { GITLAB_URL: url, GITLAB_TOKEN: "dummy-gitlab-token" },
    /** Puts a local repo on the stand-in and makes that its `origin`. */
    host(world, local) {
      const project = addProject(world, local, { owner: GROUP, name: `repo-${projects.length + 1}` });
      world.git(local, "remote", "add", "origin", `${project.url}.git`);
      return project;
    },
    fork: (world, parent) =>
      addProject(world, parent.dir, {
        owner: "contributor",
        name: parent.name,
        parent,
        members: { contributor: ROLES.maintainer },
      }),
    async close() {
      await server.close();
      rmSync(dir, { recursive: true, force: true });
    },
  };
}
