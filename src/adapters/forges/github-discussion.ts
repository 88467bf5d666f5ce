import type { Octokit } from "@octokit/rest";
import type { CiFailure, Comment } from "../../domain/pr/job.js";
import { clip } from "../../domain/text.js";
import { plainComment } from "./comment.js";
import { type Discussions, statusOf, unlessNotFound } from "./forge.js";
import { rateLimitWait } from "./http.js";

const PAGE = 100;
const FAILED_RUNS = ["failure", "timed_out"];

/** A full page is followed by a look at the next: its `Link` header may be from the cache, and not know of one. */
export async function all<T>(page: (query: { per_page: number; page: number }) => Promise<T[]>): Promise<T[]> {
  const items: T[] = [];
  for (let number = 1; items.length === (number - 1) * PAGE; number++)
    items.push(...(await page({ per_page: PAGE, page: number })));
  return items;
}

interface Written {
  id: number;
  body?: string | undefined;
  html_url: string;
  user: { login: string; type?: string } | null;
}

export function commentOf(kind: Comment["kind"], { id, body = "", html_url: url, user }: Written): Comment {
  return plainComment({ kind, id, author: user?.login ?? "", bot: user?.type === "Bot", body, url });
}

export function githubDiscussions({ rest }: Octokit, at: { owner: string; repo: string }): Discussions {
  return {
    async comments(number) {
      const pull = { ...at, pull_number: number };
      const [reviews, inline, conversation] = await Promise.all([
        all(async (query) => (await rest.pulls.listReviews({ ...pull, ...query })).data),
        all(async (query) => (await rest.pulls.listReviewComments({ ...pull, ...query })).data),
        all(async (query) => (await rest.issues.listComments({ ...at, issue_number: number, ...query })).data),
      ]);
      // A pending review is its author's draft, and the token may be theirs.
      const drafts = new Set(reviews.flatMap(({ id, state }) => (state === "PENDING" ? id : [])));
      const dismissed = new Set(reviews.flatMap(({ id, state }) => (state === "DISMISSED" ? id : [])));
      return [
        ...reviews
          .filter(({ id }) => !drafts.has(id))
          .map((review) => ({
            ...commentOf("review", review),
            approves: review.state === "APPROVED",
            requestsChanges: review.state === "CHANGES_REQUESTED",
            settled: review.state === "DISMISSED",
          })),
        ...inline
          .filter((each) => !drafts.has(each.pull_request_review_id ?? 0))
          .map((each) => ({
            ...commentOf("inline", each),
            settled: dismissed.has(each.pull_request_review_id ?? 0),
            thread: `inline:${each.in_reply_to_id ?? each.id}`,
            place: {
              path: each.path,
              line: each.line ? each.line * (each.side === "LEFT" ? -1 : 1) : null,
              commit: each.commit_id,
            },
          })),
        ...conversation.map((each) => commentOf("conversation", each)),
      ];
    },

    async selves() {
      const [self] = await rest.users.getAuthenticated().then(({ data }) => [data.login], unlessForbidden);
      return [self ?? "github-actions[bot]"];
    },

    async canWrite(username) {
      const asked = rest.repos.getCollaboratorPermissionLevel({ ...at, username }).catch(unlessNotFound);
      const [permission] = await asked.then((answer) => [answer?.data.permission], unlessForbidden);
      return permission === "admin" || permission === "write";
    },

    async comment(number, body) {
      await rest.issues.createComment({ ...at, issue_number: number, body });
    },

    async commentOnLine(number, { path, line, commit }, body) {
      try {
        await rest.pulls.createReviewComment({
          ...at,
          pull_number: number,
          commit_id: commit,
          path,
          line,
          side: "RIGHT",
          body,
        });
      } catch (error) {
        // The line is not in the PR's diff.
        if (statusOf(error) !== 422) throw error;
      }
    },

    async reply(number, { thread }, body) {
      await rest.pulls.createReplyForReviewComment({
        ...at,
        pull_number: number,
        comment_id: Number(thread.split(":")[1]),
        body,
      });
    },

    async edit({ kind, id }, body) {
      await (kind === "inline" ? rest.pulls.updateReviewComment : rest.issues.updateComment)({
        ...at,
        comment_id: id,
        body,
      });
    },

    async ciFailures(ref) {
      const [statuses, runs] = await Promise.all([
        all(async (query) => (await rest.repos.getCombinedStatusForRef({ ...at, ref, ...query })).data.statuses).catch(
          unlessForbidden,
        ),
        all(async (query) => (await rest.checks.listForRef({ ...at, ref, ...query })).data.check_runs).catch(
          unlessForbidden,
        ),
      ]);
      return [
        ...statuses.flatMap(({ state, context, target_url, description }): CiFailure[] =>
          state === "failure" || state === "error"
            ? [{ name: context, url: target_url ?? "", detail: description ?? "" }]
            : [],
        ),
        ...runs.flatMap(({ conclusion, name, html_url, output }): CiFailure[] => {
          const detail = clip([output.title, output.summary, output.text].filter(Boolean).join("\n"), 8000);
          return FAILED_RUNS.includes(conclusion ?? "") ? [{ name, url: html_url ?? "", detail }] : [];
        }),
      ];
    },
  };
}

/** A fine-grained token, or an app's, is not allowed to ask everything. */
function unlessForbidden(error: unknown): never[] {
  if (statusOf(error) === 403 && rateLimitWait(error) === undefined) return [];
  throw error;
}
