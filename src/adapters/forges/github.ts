import { Octokit } from "@octokit/rest";
import { type ForgeFactory, unlessNotFound } from "./forge.js";
import { githubDiscussions } from "./github-discussion.js";
import { githubIssues } from "./github-issues.js";
import { pullRequestSchema, toPullRequest } from "./pull-request-schema.js";

const silent = () => {};

export const github: ForgeFactory = ({ apiUrl, owner, repo }, token, fetch) => {
  const octokit = new Octokit({
    auth: token,
    baseUrl: apiUrl,
    userAgent: "story-develop",
    log: { debug: silent, info: silent, warn: silent, error: silent },
    request: { fetch },
  });
  const { rest } = octokit;
  return {
    ...githubDiscussions(octokit, { owner, repo }),
    ...githubIssues(octokit, { owner, repo }),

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

    async pullRequest(number) {
      const pr = (await rest.pulls.get({ owner, repo, pull_number: number }).catch(unlessNotFound))?.data;
      return (
        pr && {
          ...toPullRequest(pullRequestSchema.parse(pr)),
          title: pr.title,
          head: { branch: pr.head.ref, sha: pr.head.sha },
          base: { branch: pr.base.ref, sha: pr.base.sha },
          // A fork that has been deleted has no repository.
          fork: pr.head.repo?.id !== pr.base.repo.id,
          mustBeUpToDate: async () => pr.mergeable_state === "behind",
        }
      );
    },

    async branchHead(branch) {
      return (await rest.git.getRef({ owner, repo, ref: `heads/${branch}` }).catch(unlessNotFound))?.data.object.sha;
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
