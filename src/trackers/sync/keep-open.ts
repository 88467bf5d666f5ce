import { getPhase } from "../../run/rules/record.js";
import type { Facts, StoryStatus } from "../rules/story-status.js";
import type { SyncState } from "../rules/sync-state.js";
import type { Next, SyncContext } from "../tracker.js";

/** Starts a story's workflow when it has a run to prepare, or may have been lost. */
export function keepOpen(
  syncState: SyncState,
  { state, run }: StoryStatus,
  { refusal }: Facts,
  { first, pollMs }: SyncContext,
): Next {
  if (state === "preparing") {
    syncState.trouble = refusal?.message ?? null;
    const isTooSoon = refusal && !first && Date.now() - Date.parse(refusal.at) < pollMs;
    return { do: isTooSoon ? "wait" : "story" };
  }
  const mayBeLost = first && run && getPhase(run) !== "delivered";
  return { do: mayBeLost ? "story" : "wait" };
}
