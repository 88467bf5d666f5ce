import type { CiFailure } from "./rules/ci-failure.js";
import type { Comment } from "./rules/discussion.js";

export interface PullRequest {
  number: number;
  url: string;
  state: "open" | "closed" | "merged";
  body: string;
  author: string;
}

export interface NewPullRequest {
  head: string;
  base: string;
  title: string;
  body: string;
  draft: boolean;
}

export interface PullRequestDetails extends PullRequest {
  title: string;
  head: { branch: string; sha: string };
  /** `sha` is a commit of the base from before the PR was merged. It is not the base's tip. */
  base: { branch: string; sha: string };
  /** Its branch is not in `origin`. */
  fork: boolean;
  /** Whether the forge will not merge it until its branch has the base's tip. */
  mustBeUpToDate(): Promise<boolean>;
}

export interface FailedCheck extends Omit<CiFailure, "detail"> {
  /** What it said. That can take a download, so a poll does not ask. */
  readDetail(): Promise<string>;
}

export interface CiStatus {
  failures: FailedCheck[];
  /** Why there may be failures beside those; null if all could be read. */
  unknown: string | null;
}

/** What a forge's rules can be about. */
export interface PlannedPush {
  branch: string;
  isNew: boolean;
  message: string;
  email: string;
  signed: boolean;
}

export interface IssueImage {
  url: URL;
  /** False for one that is only attached. */
  isInText: boolean;
  /** Undefined unless it is an attachment on the forge. Nothing else is fetched. */
  open: (() => Promise<Response>) | undefined;
}

/** What is said on a PR. A repeated comment is a second comment. */
export interface Discussions {
  /** Reviews, inline comments and the conversation, from every page. */
  comments(number: number): Promise<Comment[]>;
  /** The token's login or, where the forge will not say, the one that its Actions write under. */
  selves(): Promise<string[]>;
  canWrite(login: string): Promise<boolean>;
  comment(number: number, body: string): Promise<void>;
  /** Does nothing where the forge allows no comment on that line. */
  commentOnLine(number: number, location: { path: string; line: number; commit: string }, body: string): Promise<void>;
  /** In the thread of an inline comment. */
  reply(number: number, to: Comment, body: string): Promise<void>;
  edit(comment: Comment, body: string): Promise<void>;
}

export interface Issue {
  number: number;
  url: string;
  title: string;
  body: string;
  open: boolean;
  author: string;
  labels: string[];
  createdAt: string;
  updatedAt: string;
}

/** A repository's issues. A PR is not one, although the forges number them together. */
export interface Issues {
  issue(number: number): Promise<Issue | undefined>;
  /** The open ones that have all these labels. */
  issuesLabelled(labels: readonly string[]): Promise<Issue[]>;
  /** Each time that a label was put on an issue, oldest first. */
  labellings(number: number): Promise<{ label: string; by: string; at: string }[]>;
  issueComments(number: number): Promise<(Comment & { updatedAt: string })[]>;
  issueImages(number: number): Promise<IssueImage[]>;
}

/** One repository on a forge, and the fork that branches are pushed to if there is one. Its own writes but `createPullRequest` are safe to repeat. */
export interface Forge extends Discussions, Issues {
  /** Why this token could not open a PR here, as far as the API tells; undefined if it could. */
  obstacle(): Promise<string | undefined>;
  /** The rule that would refuse this push, as far as the API tells. */
  pushObstacle(push: PlannedPush): Promise<string | undefined>;
  /** Why the token may be unable to push a change to these files; undefined if nothing is against it. */
  pathObstacle(paths: readonly string[]): Promise<string | undefined>;
  /** The repository that it is a fork of, as OWNER/NAME. */
  parent(): Promise<string | undefined>;
  ci(sha: string): Promise<CiStatus>;
  /** The PR from this branch of `origin`: an open or merged one before one that was closed. */
  findPullRequest(head: string, base: string): Promise<PullRequest | undefined>;
  pullRequest(number: number): Promise<PullRequestDetails | undefined>;
  /** The branch as it is now. A PR's own idea of its head and base lags behind. */
  branchHead(branch: string, side: "head" | "base"): Promise<string | undefined>;
  createPullRequest(pr: NewPullRequest): Promise<PullRequest>;
  setBody(number: number, body: string): Promise<void>;
  /** Creates the labels that the repository lacks. */
  addLabels(number: number, labels: readonly string[]): Promise<void>;
  requestReview(number: number, login: string): Promise<void>;
  assign(number: number, login: string): Promise<void>;
}

/** For a request whose 404 means that there is no such thing. */
export function unlessNotFound(error: unknown): undefined {
  if (getHttpStatus(error) !== 404) throw error;
  return undefined;
}

/** The HTTP status of a forge's error; undefined when no answer came. */
export function getHttpStatus(error: unknown): number | undefined {
  const answered = error instanceof Error && "response" in error && error.response && "status" in error;
  return answered && typeof error.status === "number" ? error.status : undefined;
}
