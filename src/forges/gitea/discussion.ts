import { z } from "zod";
import { plainComment } from "../comment.js";
import { type Discussions, getHttpStatus } from "../forge.js";
import type { Comment } from "../rules/discussion.js";
import type { GiteaApi } from "./api.js";

const user = z.object({ id: z.int(), login: z.string() });
export const written = z.object({ id: z.int(), body: z.string(), html_url: z.string(), user: user.nullish() });
const reviewSchema = written.extend({ state: z.string(), dismissed: z.boolean(), comments_count: z.int() });
const inlineSchema = written.extend({
  path: z.string(),
  commit_id: z.string(),
  position: z.int(),
  original_position: z.int(),
  resolver: user.nullish(),
  pull_request_review_id: z.int(),
});

/** The user that Gitea Actions' token acts as. */
const ACTIONS = -2;

export function toComment(kind: Comment["kind"], { id, body, html_url: url, user }: z.infer<typeof written>): Comment {
  return plainComment({ kind, id, author: user?.login ?? "", bot: user?.id === ACTIONS, body, url });
}

/** Gitea has no replies: a thread is the comments on one line of one file. */
function groupThreads(inline: z.infer<typeof inlineSchema>[], dismissed: readonly number[]): Comment[] {
  const getLine = (each: z.infer<typeof inlineSchema>) => each.position || -each.original_position;
  const getThreadKey = (each: z.infer<typeof inlineSchema>) => `inline:${getLine(each)}:${each.path}`;
  // A later review's comment on that line number is a new matter, and may be about other code.
  const inReview = (each: z.infer<typeof inlineSchema>) => `${each.pull_request_review_id} ${getThreadKey(each)}`;
  const resolved = new Set(inline.filter(({ resolver }) => resolver).map(inReview));
  return inline
    .toSorted((a, b) => a.id - b.id)
    .map((each) => ({
      ...toComment("inline", each),
      thread: getThreadKey(each),
      settled: resolved.has(inReview(each)) || dismissed.includes(each.pull_request_review_id),
      location: { path: each.path, line: getLine(each) || null, commit: each.commit_id },
    }));
}

export function giteaDiscussions({ call, list, self }: GiteaApi): Discussions {
  async function commentAt(
    number: number,
    { path, line, commit }: NonNullable<Comment["location"]>,
    body: string,
  ): Promise<void> {
    const position = (line ?? 1) > 0 ? { new_position: line ?? 1 } : { old_position: -(line ?? 0) };
    const review = { event: "COMMENT", commit_id: commit, comments: [{ path, body, ...position }] };
    await call(z.unknown(), "POST", `/pulls/${number}/reviews`, review);
  }

  return {
    async comments(number) {
      // A pending review is its author's draft; a request for one is listed as a review too.
      const reviews = (await list(reviewSchema, `/pulls/${number}/reviews`)).filter(
        ({ state }) => !/^(?:PENDING|REQUEST_REVIEW)$/.test(state),
      );
      const inline = [];
      for (const { id } of reviews.filter(({ comments_count }) => comments_count > 0))
        inline.push(...(await call(z.array(inlineSchema), "GET", `/pulls/${number}/reviews/${id}/comments`)));
      // This list has no pages.
      const conversation = await call(z.array(written), "GET", `/issues/${number}/comments`);
      return [
        ...reviews.map((review) => ({
          ...toComment("review", review),
          approves: review.state === "APPROVED",
          requestsChanges: review.state === "REQUEST_CHANGES",
          settled: review.dismissed,
        })),
        ...groupThreads(
          inline,
          reviews.flatMap(({ id, dismissed }) => (dismissed ? id : [])),
        ),
        ...conversation.map((each) => toComment("conversation", each)),
      ];
    },

    selves: async () => [(await self()) ?? "gitea-actions"],

    async canWrite(login) {
      try {
        const { permission } = await call(
          z.object({ permission: z.string() }),
          "GET",
          `/collaborators/${encodeURIComponent(login)}/permission`,
        );
        return ["owner", "admin", "write"].includes(permission);
      } catch (error) {
        if (getHttpStatus(error) === 404) return false;
        if (getHttpStatus(error) !== 403) throw error;
        // Only an admin may ask about others. Those who can be assigned are those who can write.
        return (await call(z.array(user), "GET", "/assignees")).some((each) => each.login === login);
      }
    },

    async comment(number, body) {
      await call(z.unknown(), "POST", `/issues/${number}/comments`, { body });
    },

    commentOnLine: commentAt,

    async reply(number, { location }, body) {
      if (location) await commentAt(number, location, body);
    },

    async edit({ id }, body) {
      await call(z.unknown(), "PATCH", `/issues/comments/${id}`, { body });
    },
  };
}
