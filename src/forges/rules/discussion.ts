/** Starts whatever we write on a forge, unseen. */
export const MARKER = "<!-- story-develop ";

/** Something written on a PR. */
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
  /** For an inline comment. `line` is negative on the old side of the diff, and null once the code has gone. */
  location: { path: string; line: number | null; commit: string } | null;
}

/** Ours are known by their first line, since the token may well be the operator's own. */
export function isOurs({ body }: Comment): boolean {
  return body.trimStart().startsWith(MARKER);
}

/** A PR's comments, and who among their authors is listed or can write to the repository. */
export interface Discussion {
  comments: readonly Comment[];
  trusted: ReadonlySet<string>;
  /** The logins that our own token may be writing under. */
  selves: readonly string[];
}
