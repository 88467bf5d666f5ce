import type { ForgeRef } from "../../domain/run/plan.js";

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

/** One repository on a forge. Every write but `createPullRequest` is safe to repeat. */
export interface Forge {
  /** Why this token could not open a PR here, as far as the API tells; undefined if it could. */
  obstacle(): Promise<string | undefined>;
  /** The PR from this branch of this repository: an open or merged one before one that was closed. */
  findPullRequest(head: string, base: string): Promise<PullRequest | undefined>;
  createPullRequest(pr: NewPullRequest): Promise<PullRequest>;
  setBody(number: number, body: string): Promise<void>;
  /** Creates the labels that the repository lacks. */
  addLabels(number: number, labels: readonly string[]): Promise<void>;
  requestReview(number: number, login: string): Promise<void>;
  assign(number: number, login: string): Promise<void>;
}

export type ForgeFactory = (ref: ForgeRef, token: string) => Forge;

export const REQUEST_TIMEOUT_MS = 30_000;

/** The HTTP status of a forge's error; undefined when no answer came. */
export function statusOf(error: unknown): number | undefined {
  const answered = error instanceof Error && "response" in error && error.response && "status" in error;
  return answered && typeof error.status === "number" ? error.status : undefined;
}
