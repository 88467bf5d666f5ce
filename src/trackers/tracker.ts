import type { Layer } from "../config/rules/layer.js";
import type { RunRecord } from "../run/rules/record.js";
import type { Story } from "../run/rules/story.js";
import type { Answer } from "./rules/answers.js";
import type { TrackerRef } from "./rules/ref.js";
import type { StoryStatus } from "./rules/story-status.js";
import type { SyncState } from "./rules/sync-state.js";

export interface Fetched {
  story: Story;
  /** The tracker's name for its project, and that project's settings. */
  project: string | null;
  layers: Layer[];
}

/** What people have done to a story on its tracker. */
export type TrackerInput = { closed: string } | { answer: Answer } | { declined: Answer; why: string } | undefined;

/** What a command, or a run that is starting, asks of the place where its story is kept. */
export interface Source {
  fetch(): Promise<Fetched>;
  /** Why this host cannot work on it; undefined if it can. */
  obstacle(): Promise<string | undefined>;
  /** Claims it, or renews the claim. False if that is somebody else's. */
  hold(): Promise<boolean>;
}

/** One story on its tracker. Every write is safe to repeat. */
export interface Tracker extends Source {
  hear(storyStatus: StoryStatus, syncState: SyncState): Promise<TrackerInput>;
  /** Says that an answer was not followed, and waits for another. */
  decline(storyStatus: StoryStatus, answer: Answer, why: string): Promise<void>;
  /** Brings the tracker in line with the story's status, and gives what is to be remembered of that. */
  show(storyStatus: StoryStatus, syncState: SyncState): Promise<Partial<SyncState>>;
  /** Tells what came of an earlier run, where the tracker keeps that. */
  recap(run: RunRecord): Promise<void>;
  /** Leaves it open, for somebody else. */
  withdraw(why: string | null): Promise<void>;
  close(): Promise<void>;
}

/** A story that is ready to be started. */
export interface Offer {
  taskId: string;
  tracker: TrackerRef;
  title: string;
  project: string | null;
  route: string;
  priority: unknown;
  arrivedAt: string;
}

/** Where the daemon finds stories. */
export interface Queue {
  name: string;
  offers(): Promise<Offer[]>;
  /** A closer look at one that is about to start: why it must not, if so. */
  objection(offer: Offer): Promise<string | undefined>;
}
