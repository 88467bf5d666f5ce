import { execa } from "execa";
import type { Fetch } from "../../host/company-fetch.js";
import { type Environment, pickRunVariables } from "../../lib/environment.js";
import { type Forge, unlessNotFound } from "../forge.js";
import { type ForgeKind, getSiteHostname, parseSiteUrl } from "../forge-kind.js";
import { pullRequestSchema, toPullRequest } from "../pull-request-schema.js";
import { type ForgeRef, formatRepoName } from "../rules/ref.js";
import { readCi } from "./ci.js";
import { createDiscussions } from "./discussion.js";
import { createIssues } from "./issues.js";
import { storePictures } from "./pictures.js";
import { findPushObstacle } from "./push-rules.js";

export const WORKFLOW_SCOPE_FIX =
  'Run "gh auth refresh --scopes workflow", or give the token that scope or the permission to write Workflows';

export const github: ForgeKind = {
  label: "GitHub",
  variables: ["GITHUB_API_URL", "GITHUB_TOKEN", "GH_TOKEN", "GH_CONFIG_DIR"],
  siteHelp: "For GitHub Enterprise, set GITHUB_API_URL.",
  tokenHelp: 'GITHUB_TOKEN (or run "gh auth login") to a token that may write contents and pull requests',
  // github.com is not listed, because GITHUB_API_URL applies to it too.
  publicSites: [],
  findToken: async (ref, env) => env.GITHUB_TOKEN?.trim() || env.GH_TOKEN?.trim() || readGhToken(ref, env),
  connect,

  findSite(env) {
    const apiUrl = parseSiteUrl("GITHUB_API_URL", env.GITHUB_API_URL || "https://api.github.com").href.replace(
      /\/+$/,
      "",
    );
    return { apiUrl, hostnames: ["github.com", "www.github.com", "ssh.github.com", getSiteHostname(apiUrl)] };
  },
};

async function readGhToken({ apiUrl }: ForgeRef, env: Environment): Promise<string | undefined> {
  const options = { env: pickRunVariables(env), extendEnv: false, reject: false, timeout: 10_000 };
  const { failed, stdout } = await execa("gh", ["auth", "token", "--hostname", getSiteHostname(apiUrl)], options);
  return failed ? undefined : stdout.trim();
}

async function connect(ref: ForgeRef, token: string, fetch: Fetch): Promise<Forge> {
  const { Octokit } = await import("@octokit/rest");
  const { apiUrl, owner, repo, fork } = ref;
  const at = { owner, repo };
  const origin = fork ?? at;
  const silent = () => {};
  const octokit = new Octokit({
    auth: token,
    baseUrl: apiUrl,
    userAgent: "story-develop",
    log: { debug: silent, info: silent, warn: silent, error: silent },
    request: { fetch },
  });
  const { rest } = octokit;
  const repository = { octokit, at, fetch };
  return {
    ...createDiscussions(octokit, ref),
    ...createIssues(repository, token),
    ci: (sha) => readCi(repository, sha),
    pushObstacle: (push) => findPushObstacle(octokit, origin, push),
    storePictures: (number, files) => storePictures(octokit, origin, number, files),
    parent: async () => (await rest.repos.get(at)).data.parent?.full_name,

    async obstacle() {
      const { data } = await rest.repos.get(at);
      const pushedTo = fork ? (await rest.repos.get(fork)).data : data;
      if (data.archived || pushedTo.archived) return `the ${data.archived ? "repository" : "fork"} is archived`;
      if (fork && (data.source ?? data).id !== (pushedTo.source ?? pushedTo).id)
        return `origin, ${formatRepoName(fork)}, is not a fork of it`;
      // An app's installation token has no user, so `permissions` says nothing about it.
      const mayPush = pushedTo.permissions?.push !== false || token.startsWith("ghs_");
      return mayPush ? undefined : `the token cannot push to ${fork ? formatRepoName(fork) : "it"}`;
    },

    async pathObstacle(paths) {
      const path = paths.find((each) => each.startsWith(".github/workflows/"));
      if (!path) return undefined;
      // GitHub reports scopes only for a classic token and for gh's token.
      const scopes = (await rest.repos.get(origin)).headers["x-oauth-scopes"];
      if (scopes === undefined)
        return `It changes ${path}, which GitHub takes only from a token that may write Workflows, and it does not say whether this one may`;
      if (scopes.split(/, */).includes("workflow")) return undefined;
      return `It changes ${path}, and the token lacks the workflow scope, so GitHub will refuse the push. ${WORKFLOW_SCOPE_FIX}`;
    },

    async findPullRequest(branch) {
      // Without the owner as a prefix, `head` is ignored and every PR is listed.
      const { data } = await rest.pulls.list({ ...at, head: `${origin.owner}:${branch}`, state: "all", per_page: 100 });
      const found = data.filter((pr) => pr.head.ref === branch).map((pr) => toPullRequest(pullRequestSchema.parse(pr)));
      return found.find(({ state }) => state !== "closed") ?? found[0];
    },

    async pullRequest(number) {
      const pr = (await rest.pulls.get({ ...at, pull_number: number }).catch(unlessNotFound))?.data;
      if (!pr) return undefined;
      return {
        ...toPullRequest(pullRequestSchema.parse(pr)),
        title: pr.title,
        head: { branch: pr.head.ref, sha: pr.head.sha },
        base: { branch: pr.base.ref, sha: pr.base.sha },
        // `head.repo` is null if the fork has been deleted.
        fork: fork
          ? pr.head.repo?.full_name.toLowerCase() !== formatRepoName(fork).toLowerCase()
          : pr.head.repo?.id !== pr.base.repo.id,
        // Before a merge, this field holds GitHub's trial merge.
        mergeCommit: pr.merged_at ? pr.merge_commit_sha : null,
        closedAt: pr.merged_at ?? pr.closed_at,
        mustBeUpToDate: async () => pr.mergeable_state === "behind",
      };
    },

    async branchHead(branch, side) {
      const query = { ...(side === "head" ? origin : at), ref: `heads/${branch}` };
      return (await rest.git.getRef(query).catch(unlessNotFound))?.data.object.sha;
    },

    async createPullRequest(pr) {
      // `head_repo` distinguishes two repositories that have the same owner.
      const from = fork && { head: `${fork.owner}:${pr.head}`, ...(fork.owner === owner && { head_repo: fork.repo }) };
      return toPullRequest(pullRequestSchema.parse((await rest.pulls.create({ ...at, ...pr, ...from })).data));
    },

    async setBody(number, body) {
      await rest.pulls.update({ ...at, pull_number: number, body });
    },

    async setBase(number, base) {
      await rest.pulls.update({ ...at, pull_number: number, base });
    },

    async reopen(number) {
      await rest.pulls.update({ ...at, pull_number: number, state: "open" });
    },

    async addLabels(number, labels) {
      await rest.issues.addLabels({ ...at, issue_number: number, labels: [...labels] });
    },

    async requestReview(number, login) {
      await rest.pulls.requestReviewers({ ...at, pull_number: number, reviewers: [login] });
    },

    async assign(number, login) {
      await rest.issues.addAssignees({ ...at, issue_number: number, assignees: [login] });
    },
  };
}
