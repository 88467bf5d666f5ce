import { InputError, isLastingInputError, UnreachableError } from "../../lib/errors.js";
import { parseTrackerText, type Story } from "../../run/rules/story.js";
import type { TrackerInput } from "../rules/answers.js";
import { digestText } from "../rules/sightings.js";
import { isNewToIssue, WITHDRAWN } from "../rules/status-comment.js";
import type { StoryStatus } from "../rules/story-status.js";
import type { SyncState } from "../rules/sync-state.js";
import { StatusSync, type StatusTracker } from "../sync/status-sync.js";
import type { Fetched, Next, SyncContext, TrackedStory } from "../tracker.js";
import type { Linear } from "./client.js";
import { findCommand, getWrittenAt, renderStatusComment } from "./rules/comments.js";
import { NotFoundError } from "./rules/failures.js";
import { findEnding, findWantedType, getText } from "./rules/issue.js";
import { COMMENTS, HISTORY, type Issue, NEW_COMMENTS, ONE_ISSUE, type Origin } from "./rules/operations.js";
import type { LinearRef } from "./rules/ref.js";
import { isCreatedByMember, isEditedByOutsider } from "./rules/trust.js";
import { ensurePrLink, ensureStateType, ensureStatusComment, findOwnComment } from "./write-back.js";

/** Reads an issue by its UUID, its identifier or an identifier that it had before. `url` is for the error. */
export async function readIssue(linear: Linear, id: string, url: string): Promise<Issue & Origin> {
  const issue = await linear.send(ONE_ISSUE, { id }).catch(unlessNotFound);
  if (issue) return issue;
  throw new InputError(`${url} is not an issue, or LINEAR_API_KEY has no access to its workspace or its team.`);
}

function unlessNotFound(error: unknown): undefined {
  if (!(error instanceof NotFoundError)) throw error;
}

export function toStory(issue: Issue): Story {
  const { title, body } = getText(issue);
  return parseTrackerText(title, body, issue.identifier);
}

/** An issue in Linear. It has no claims, so hosts that watch one team must share a Temporal namespace. */
export class LinearStory implements TrackedStory, StatusTracker {
  readonly redevelopsWhenReopened = false;
  /** False once the issue is known to be archived or deleted. */
  private isWritable = true;

  constructor(
    private readonly ref: LinearRef,
    private readonly linear: Linear,
  ) {}

  async fetch(): Promise<Fetched> {
    const { id, storyUrl, vouched } = this.ref;
    const issue = await readIssue(this.linear, id, storyUrl);
    if (vouched && vouched !== digestText(getText(issue))) {
      const history = await this.linear.list(HISTORY, { id });
      if (!isCreatedByMember(issue) || isEditedByOutsider(history, 0))
        throw new InputError(`${issue.identifier} was edited after it was labelled. Read it before you try again.`);
    }
    return { story: toStory(issue), project: null, layers: [] };
  }

  async findObstacle(): Promise<string | undefined> {
    const issue = await this.linear.send(ONE_ISSUE, { id: this.ref.id }).catch(unlessNotFound);
    if (!issue) throw this.buildOutOfSightError();
    const ending = findEnding(issue);
    return ending && `${issue.identifier} is ${ending}. ${ending === "closed" ? "Reopen" : "Restore"} it first.`;
  }

  async claim(): Promise<boolean> {
    return true;
  }

  sync(syncState: SyncState, context: SyncContext): Promise<Next> {
    return new StatusSync(syncState, this, context).step();
  }

  async readInput(storyStatus: StoryStatus, syncState: SyncState): Promise<TrackerInput> {
    const { id } = this.ref;
    const variables = { id, since: new Date(syncState.heard).toISOString() };
    const page = await this.linear.send(NEW_COMMENTS, variables).catch(unlessNotFound);
    this.isWritable = !!page && !page.issue.trashed && !page.issue.archivedAt;
    if (!page) {
      const isOver =
        ["done", "abandoned"].includes(storyStatus.state) || (storyStatus.pr && syncState.pr?.state === "closed");
      if (isOver) return { closed: "The issue can no longer be seen." };
      throw this.buildOutOfSightError();
    }
    const ending = findEnding(page.issue);
    if (ending) return { closed: `The issue was ${ending}.` };
    if (isNewToIssue(storyStatus, syncState)) return undefined;
    return findCommand(id, await this.linear.list(NEW_COMMENTS, variables, page));
  }

  async writeStatus(storyStatus: StoryStatus, syncState: SyncState): Promise<Partial<SyncState>> {
    if (!this.isWritable) return {};
    const { linear, ref } = this;
    const text = renderStatusComment(storyStatus, syncState.notice);
    const { comments, unchanged } = await ensureStatusComment(linear, ref.id, text);
    const trouble = (await this.updateIssue(storyStatus)) ?? syncState.trouble;
    if (!isNewToIssue(storyStatus, syncState)) return { trouble };
    // Comments from before a new question do not answer it. If only our record of showing it was lost, those since do.
    const earlier = unchanged ? [getWrittenAt(unchanged)] : comments.map(({ createdAt }) => createdAt);
    return { trouble, heard: Math.max(syncState.heard, ...earlier) };
  }

  async withdraw(): Promise<void> {
    const { linear, ref } = this;
    if (findOwnComment(ref.id, await linear.list(COMMENTS, { id: ref.id })))
      await ensureStatusComment(linear, ref.id, renderStatusComment(WITHDRAWN, null));
  }

  /** Returns what Linear refuses. That does not hold up the story, because the comment has said it all. */
  private async updateIssue(storyStatus: StoryStatus): Promise<string | undefined> {
    const { linear, ref } = this;
    let refusal: string | undefined;
    function noteRefusal(error: unknown): void {
      if (!isLastingInputError(error)) throw error;
      refusal = error.message;
    }
    const type = findWantedType(storyStatus);
    if (type) await ensureStateType(linear, ref.id, type).catch(noteRefusal);
    if (storyStatus.pr) await ensurePrLink(linear, ref.id, storyStatus.pr).catch(noteRefusal);
    return refusal;
  }

  /**
   * A deleted issue is still found, in the trash. One that is not found may have moved to a private team, so its story
   * goes on as it does while Linear is down.
   */
  private buildOutOfSightError(): UnreachableError {
    return new UnreachableError(
      `LINEAR_API_KEY cannot see ${this.ref.storyUrl} any more. Give the key access to its team.`,
    );
  }
}
