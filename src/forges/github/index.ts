import { Octokit } from "@octokit/rest";
import { type ForgeFactory, unlessNotFound } from "../forge.js";
import { pullRequestSchema, toPullRequest } from "../pull-request-schema.js";
import { formatRepoName } from "../rules/ref.js";
import { githubCi } from "./ci.js";
import { githubDiscussions } from "./discussion.js";
import { githubIssues } from "./issues.js";
import { githubPushObstacle } from "./push-rules.js";

export const WORKFLOW_SCOPE_FIX =
  'Run "gh auth refresh --scopes workflow", or give the token that scope or the permission to write Workflows';

const silent = () => {};

export const github: ForgeFactory = (ref, token, fetch) => {
  const { apiUrl, owner, repo, fork } = ref;
  const origin = fork ?? { owner, repo };
  const octokit = new Octokit({
    auth: token,
    baseUrl: apiUrl,
    userAgent: "story-develop",
    log: { debug: silent, info: silent, warn: silent, error: silent },
    request: { fetch },
  });
  const { rest } = octokit;
  return {
    ...githubDiscussions(octokit, ref),
    ...githubIssues(octokit, { owner, repo }, token, fetch),
    ci: (sha) => githubCi({ octokit, at: { owner, repo }, fetch }, sha),
    pushObstacle: (push) => githubPushObstacle(octokit, origin, push),
    parent: async () => (await rest.repos.get({ owner, repo })).data.parent?.full_name,

    async obstacle() {
      const { data } = await rest.repos.get({ owner, repo });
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
      // Only a classic token's scopes, or gh's, are told.
      const scopes = (await rest.repos.get(origin)).headers["x-oauth-scopes"];
      if (scopes === undefined)
        return `It changes ${path}, which GitHub takes only from a token that may write Workflows, and it does not say whether this one may`;
      if (scopes.split(/, */).includes("workflow")) return undefined;
      return `It changes ${path}, and the token lacks the workflow scope, so GitHub will refuse the push. ${WORKFLOW_SCOPE_FIX}`;
    },

    async findPullRequest(branch) {
      // Without the owner before it, `head` is ignored and every PR is listed.
      const { data } = await rest.pulls.list({
        owner,
        repo,
        head: `${origin.owner}:${branch}`,
        state: "all",
        per_page: 100,
      });
      const found = data.filter((pr) => pr.head.ref === branch).map((pr) => toPullRequest(pullRequestSchema.parse(pr)));
      return found.find(({ state }) => state !== "closed") ?? found[0];
    },

    async pullRequest(number) {
      const pr = (await rest.pulls.get({ owner, repo, pull_number: number }).catch(unlessNotFound))?.data;
      return (
        pr && {
          ...toPullRequest(pullRequestSchema.parse(pr)),
          title: pr.title,
          head: { branch: pr.head.ref, sha: pr.head.sha },
          base: { branch: pr.base.ref, sha: pr.base.sha },
          // A fork that has been deleted has no repository.
          fork: fork
            ? pr.head.repo?.full_name.toLowerCase() !== formatRepoName(fork).toLowerCase()
            : pr.head.repo?.id !== pr.base.repo.id,
          mustBeUpToDate: async () => pr.mergeable_state === "behind",
        }
      );
    },

    async branchHead(branch, side) {
      const at = side === "head" ? origin : { owner, repo };
      return (await rest.git.getRef({ ...at, ref: `heads/${branch}` }).catch(unlessNotFound))?.data.object.sha;
    },

    async createPullRequest(pr) {
      // `head_repo` tells two repositories of one owner apart.
      const from = fork && { head: `${fork.owner}:${pr.head}`, ...(fork.owner === owner && { head_repo: fork.repo }) };
      return toPullRequest(pullRequestSchema.parse((await rest.pulls.create({ owner, repo, ...pr, ...from })).data));
    },

    async setBody(number, body) {
      await rest.pulls.update({ owner, repo, pull_number: number, body });
    },

    async addLabels(number, labels) {
      await rest.issues.addLabels({ owner, repo, issue_number: number, labels: [...labels] });
    },

    async requestReview(number, login) {
      await rest.pulls.requestReviewers({ owner, repo, pull_number: number, reviewers: [login] });
    },

    async assign(number, login) {
      await rest.issues.addAssignees({ owner, repo, issue_number: number, assignees: [login] });
    },
  };
};
