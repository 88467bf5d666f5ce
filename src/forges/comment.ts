import type { Comment } from "./rules/discussion.js";

/** A comment that is its own thread, on no line and with no verdict. Reviews and inline comments add to it. */
export function plainComment(said: Pick<Comment, "kind" | "id" | "author" | "bot" | "body" | "url">): Comment {
  const { kind, id, author, bot, body, url } = said;
  return {
    kind,
    id,
    thread: `${kind}:${id}`,
    author,
    bot,
    body,
    url,
    approves: false,
    requestsChanges: false,
    settled: false,
    location: null,
  };
}
