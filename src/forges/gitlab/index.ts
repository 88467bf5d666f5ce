import type { Fetch } from "../../host/company-fetch.js";
import type { Environment } from "../../lib/environment.js";
import type { Forge } from "../forge.js";
import { type ForgeKind, parseSiteUrl, type Site } from "../forge-kind.js";
import { type ForgeRef, formatRepoName } from "../rules/ref.js";
import { findObstacle } from "./access.js";
import { readCi } from "./ci.js";
import { createDiscussions } from "./discussion.js";
import { createIssues } from "./issues.js";
import { createMergeRequests } from "./merge-requests.js";
import { storePictures } from "./pictures.js";
import { createApi, readSettings } from "./project.js";
import { findPushObstacle } from "./push-rules.js";

const GITLAB_COM: Site = {
  apiUrl: "https://gitlab.com/api/v4",
  hostnames: ["gitlab.com", "www.gitlab.com", "altssh.gitlab.com"],
};

/** glab, GitLab's own CLI, names the server that a token is for in variables of its own. */
const SERVER_VARIABLES = ["GITLAB_URL", "GITLAB_HOST", "GITLAB_URI"];

export const gitlab: ForgeKind = {
  label: "GitLab",
  variables: [...SERVER_VARIABLES, "GITLAB_TOKEN"],
  siteHelp: "For a self-managed GitLab, set GITLAB_URL and GITLAB_TOKEN.",
  tokenHelp:
    "GITLAB_TOKEN to an access token with the api scope and the Developer role, and GITLAB_URL to its server unless that is gitlab.com",
  publicSites: [GITLAB_COM],
  findSite,
  connect,

  /** The token belongs to one server, and is sent to no other. */
  async findToken({ apiUrl }, env) {
    const own = findSite(env) ?? GITLAB_COM;
    return new URL(own.apiUrl).origin === new URL(apiUrl).origin ? env.GITLAB_TOKEN?.trim() : undefined;
  },
};

function findSite(env: Environment): Site | undefined {
  const variable = SERVER_VARIABLES.find((name) => env[name]);
  if (!variable) return undefined;
  const given = env[variable] ?? "";
  const url = variable === "GITLAB_URL" || given.includes("://") ? given : `https://${given}`;
  const { origin, pathname, hostname } = parseSiteUrl(variable, url);
  return { apiUrl: `${origin}${pathname.replace(/(?:\/api\/v4)?\/*$/, "")}/api/v4`, hostnames: [hostname] };
}

async function connect(ref: ForgeRef, token: string, fetch: Fetch): Promise<Forge> {
  const api = await createApi(ref.apiUrl, token, fetch);
  const project = { api, path: formatRepoName(ref) };
  const origin = ref.fork ? { api, path: formatRepoName(ref.fork) } : project;
  return {
    ...createMergeRequests(project, origin),
    ...createDiscussions(project, origin),
    ...createIssues(project),
    obstacle: () => findObstacle(project, origin),
    pushObstacle: (push) => findPushObstacle(origin, push),
    pathObstacle: async () => undefined,
    parent: async () => (await readSettings(project)).forked_from_project?.path_with_namespace,
    ci: (sha, number) => readCi(project, sha, number),
    storePictures: (number, files) => storePictures(project, number, files),
  };
}
