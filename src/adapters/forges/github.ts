import { Octokit } from "@octokit/rest";
import { type ForgeFactory, REQUEST_TIMEOUT_MS } from "./forge.js";
import { pullRequestSchema, toPullRequest } from "./pull-request-schema.js";

const silent = () => {};

export const github: ForgeFactory = ({ apiUrl, owner, repo }, token) => {
  const { rest } = new Octokit({
    auth: token,
    baseUrl: apiUrl,
    userAgent: "story-develop",
    log: { debug: silent, info: silent, warn: silent, error: silent },
    request: {
      fetch: (url: string, init: RequestInit) =>
        fetch(url, { ...init, signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) }),
    },
  });
  return {
    async obstacle() {
      const { data } = await rest.repos.get({ owner, repo });
      if (data.archived) return "the repository is archived";
      // An app's installation token has no user, so `permissions` says nothing about it.
      return data.permissions?.push === false && !token.startsWith("ghs_") ? "the token cannot push to it" : undefined;
    },

    async findPullRequest(branch) {
      // Without the owner before it, `head` is ignored and every PR is listed.
      const { data } = await rest.pulls.list({ owner, repo, head: `${owner}:${branch}`, state: "all", per_page: 100 });
      const found = data.filter((pr) => pr.head.ref === branch).map((pr) => toPullRequest(pullRequestSchema.parse(pr)));
      return found.find(({ state }) => state !== "closed") ?? found[0];
    },

    async createPullRequest(pr) {
      return toPullRequest(pullRequestSchema.parse((await rest.pulls.create({ owner, repo, ...pr })).data));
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
