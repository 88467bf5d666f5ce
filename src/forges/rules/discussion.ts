/** The hidden marker at the start of everything that we write on a forge. */
export const MARKER = "<!-- story-develop ";

/** A review or a comment on a PR. */
export interface Comment {
  kind: "review" | "inline" | "conversation";
  id: number;
  /** The same for the comments of one inline thread. */
  thread: string;
  author: string;
  bot: boolean;
  body: string;
  url: string;
  /** An approving review. */
  approves: boolean;
  requestsChanges: boolean;
  /** Dismissed, or in a thread that has been resolved. */
  settled: boolean;
  /**
   * Set for an inline comment. `line` is negative on the old side of the diff, and null if the code no longer exists.
   */
  location: { path: string; line: number | null; commit: string } | null;
}

/** Our comments are recognised by their marker and not by their author, because the token may be the operator's own. */
export function isOurs({ body }: Comment): boolean {
  return body.trimStart().startsWith(MARKER);
}

/** A PR's comments. The `trusted` authors are the listed bots and the users who can write to the repository. */
export interface Discussion {
  comments: readonly Comment[];
  trusted: ReadonlySet<string>;
  /** The logins that our own token may be writing under. */
  selves: readonly string[];
}
