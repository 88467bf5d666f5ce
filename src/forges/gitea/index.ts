import { z } from "zod";
import type { Fetch } from "../../host/company-fetch.js";
import { type Forge, getHttpStatus, unlessNotFound } from "../forge.js";
import { type ForgeKind, parseSiteUrl } from "../forge-kind.js";
import { pullRequestSchema, toPullRequest } from "../pull-request-schema.js";
import { type ForgeRef, formatRepoName } from "../rules/ref.js";
import { createGiteaApi, encodeBranch } from "./api.js";
import { readCi } from "./ci.js";
import { createGiteaDiscussions } from "./discussion.js";
import { createIssues } from "./issues.js";
import { storePictures } from "./pictures.js";
import { findPushObstacle } from "./push-rules.js";
import { isTokensServer, toGiteaSite } from "./site.js";

const named = z.object({ full_name: z.string() }).nullish();
const repoSchema = z.object({
  parent: named,
  archived: z.boolean(),
  has_pull_requests: z.boolean(),
  permissions: z.object({ push: z.boolean() }),
});
// `ref` turns into refs/pull/N/head once the branch is deleted; `label` keeps the branch's name.
const side = z.object({ label: z.string(), sha: z.string(), repo_id: z.int(), repo: named });
const listedPrSchema = pullRequestSchema.extend({
  title: z.string(),
  head: side,
  base: side,
  merge_base: z.string(),
  merge_commit_sha: z.string().nullish(),
  closed_at: z.string().nullish(),
});
const branchSchema = z.object({ effective_branch_protection_name: z.string() });
const refSchema = z.object({ ref: z.string(), object: z.object({ sha: z.string() }) });
const labelSchema = z.object({ id: z.int(), name: z.string() });
const assigneesSchema = z.object({ assignees: z.array(z.object({ login: z.string() })).nullish() });

export const gitea: ForgeKind = {
  label: "Gitea",
  variables: ["GITEA_URL", "GITEA_TOKEN"],
  siteHelp: "For Gitea or Forgejo, set GITEA_URL and GITEA_TOKEN.",
  tokenHelp: "GITEA_URL, and GITEA_TOKEN to a token with the scopes write:repository and write:issue",
  publicSites: ["gitea.com", "codeberg.org"].map((host) => ({ apiUrl: `https://${host}/api/v1`, hostnames: [host] })),
  findToken: async (ref, env) => (isTokensServer(ref.apiUrl, env) ? env.GITEA_TOKEN?.trim() : undefined),
  connect,

  findSite(env) {
    if (!env.GITEA_URL) return undefined;
    const { href, hostname } = parseSiteUrl("GITEA_URL", env.GITEA_URL);
    return { apiUrl: `${toGiteaSite(href)}/api/v1`, hostnames: [hostname] };
  },
};

async function connect(ref: ForgeRef, token: string, fetch: Fetch): Promise<Forge> {
  const api = createGiteaApi(ref, token, fetch);
  const { call, list } = api;
  const { fork } = ref;
  const origin = fork ? createGiteaApi({ ...ref, ...fork }, token, fetch) : api;
  const discussions = createGiteaDiscussions(api);
  const asHead = (branch: string) => (fork ? `${fork.owner}:${branch}` : branch);
  const isFromOrigin = ({ head, base }: z.infer<typeof listedPrSchema>) =>
    fork ? head.repo?.full_name.toLowerCase() === formatRepoName(fork).toLowerCase() : head.repo_id === base.repo_id;

  /** Only an admin may read a branch's protection. For any other token this returns false. */
  async function isOutdatedBlocked(branch: string): Promise<boolean> {
    const rule = (await call(branchSchema, "GET", `/branches/${encodeBranch(branch)}`))
      .effective_branch_protection_name;
    if (!rule) return false;
    const protection = z.object({ block_on_outdated_branch: z.boolean() });
    return call(protection, "GET", `/branch_protections/${encodeURIComponent(rule)}`).then(
      (found) => found.block_on_outdated_branch,
      (error: unknown) => getHttpStatus(error) !== 403 && (unlessNotFound(error) ?? false),
    );
  }

  return {
    ...discussions,
    ...createIssues(api),
    ci: (sha) => readCi(api, sha),
    pushObstacle: (push) => findPushObstacle(origin, push),
    storePictures: (number, files) => storePictures(api, number, files),
    pathObstacle: async () => undefined,
    parent: async () => (await call(repoSchema, "GET", "")).parent?.full_name,

    async canWrite(login) {
      return (
        (await discussions.canWrite(login)) || (fork !== undefined && createGiteaDiscussions(origin).canWrite(login))
      );
    },

    async obstacle() {
      const { archived, has_pull_requests, permissions } = await call(repoSchema, "GET", "");
      if (archived) return "the repository is archived";
      if (!has_pull_requests) return "its pull requests are turned off";
      if (!fork) return permissions.push ? undefined : "the token cannot push to it";
      const pushedTo = await origin.call(repoSchema, "GET", "");
      if (!pushedTo.parent) return `origin, ${formatRepoName(fork)}, is not a fork`;
      return pushedTo.permissions.push ? undefined : `the token cannot push to ${formatRepoName(fork)}`;
    },

    async findPullRequest(branch, baseBranch) {
      const path = `/pulls/${encodeURIComponent(baseBranch)}/${encodeBranch(asHead(branch))}`;
      const any = await call(pullRequestSchema, "GET", path).then(toPullRequest, unlessNotFound);
      if (any?.state !== "closed") return any ?? undefined;
      // That endpoint returns an arbitrary one of the branch's PRs, so search the full list, which cannot be filtered
      // by branch.
      const all = await list(listedPrSchema, "/pulls", "&state=all");
      const ours = all.filter((pr) => pr.head.label === branch && isFromOrigin(pr)).map(toPullRequest);
      return ours.find(({ state }) => state !== "closed") ?? any;
    },

    async pullRequest(number) {
      const pr = await call(listedPrSchema, "GET", `/pulls/${number}`).catch(unlessNotFound);
      if (!pr) return undefined;
      return {
        ...toPullRequest(pr),
        title: pr.title,
        head: { branch: pr.head.label, sha: pr.head.sha },
        base: { branch: pr.base.label, sha: pr.merge_base },
        fork: !isFromOrigin(pr),
        mergeCommit: (pr.merged_at && pr.merge_commit_sha) || null,
        closedAt: pr.merged_at ?? pr.closed_at ?? null,
        mustBeUpToDate: () => isOutdatedBlocked(pr.base.label),
      };
    },

    async branchHead(branch, side) {
      // This endpoint reads the repository, whereas the branch API reads a table that is updated later. It matches by
      // prefix.
      const refs = await (side === "head" ? origin : api)
        .call(z.union([refSchema, z.array(refSchema)]), "GET", `/git/refs/heads/${encodeBranch(branch)}`)
        .catch(unlessNotFound);
      return [refs ?? []].flat().find((each) => each.ref === `refs/heads/${branch}`)?.object.sha;
    },

    async createPullRequest({ head, base, title, body, draft }) {
      // Gitea marks a draft by a prefix in its title.
      const fields = { head: asHead(head), base, body, title: draft ? `WIP: ${title}` : title };
      return toPullRequest(await call(pullRequestSchema, "POST", "/pulls", fields));
    },

    async setBody(number, body) {
      await call(z.unknown(), "PATCH", `/issues/${number}`, { body });
    },

    async setBase(number, base) {
      await call(z.unknown(), "PATCH", `/pulls/${number}`, { base });
    },

    async reopen(number) {
      await call(z.unknown(), "PATCH", `/pulls/${number}`, { state: "open" });
    },

    async addLabels(number, names) {
      // Adding by name also finds the organisation's labels. Gitea silently drops a name that does not exist.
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
}
