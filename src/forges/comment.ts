import type { Comment } from "./rules/discussion.js";

/**
 * Builds a comment that is its own thread, with no location and no verdict. Reviews and inline comments override those
 * fields.
 */
export function buildComment(fields: Pick<Comment, "kind" | "id" | "author" | "bot" | "body" | "url">): Comment {
  return {
    ...fields,
    thread: `${fields.kind}:${fields.id}`,
    approves: false,
    requestsChanges: false,
    settled: false,
    location: null,
  };
}
