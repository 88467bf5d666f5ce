import { issues } from "./issues/index.js";
import { lab } from "./lab/index.js";
import { lithos } from "./lithos/index.js";
import type { TrackerRef } from "./rules/ref.js";
import type { TrackedStory, Tracker, TrackerAccess } from "./tracker.js";

/** Every tracker, by the `kind` of its references. */
export const TRACKERS: { [Kind in TrackerRef["kind"]]: Tracker<Extract<TrackerRef, { kind: Kind }>> } = {
  lithos,
  lab,
  issue: issues,
};

export function listTrackers(): Tracker[] {
  return Object.values(TRACKERS);
}

export function getTracker({ kind }: TrackerRef): Tracker {
  return TRACKERS[kind];
}

/** Opens a story on its tracker, passes it to `use`, and closes it. */
export async function withTrackedStory<T>(
  ref: TrackerRef,
  access: TrackerAccess,
  use: (story: TrackedStory) => Promise<T>,
): Promise<T> {
  const story = await getTracker(ref).open(ref, access);
  try {
    return await use(story);
  } finally {
    await story.close?.();
  }
}
