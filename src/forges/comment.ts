import type { Comment } from "./rules/discussion.js";

/** A comment that is its own thread, on no line and with no verdict. Reviews and inline comments add to it. */
export function plainComment(fields: Pick<Comment, "kind" | "id" | "author" | "bot" | "body" | "url">): Comment {
  return {
    ...fields,
    thread: `${fields.kind}:${fields.id}`,
    approves: false,
    requestsChanges: false,
    settled: false,
    location: null,
  };
}
