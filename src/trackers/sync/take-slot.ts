import { readMemory } from "../../run/store/tracker-sync-file.js";
import type { SyncState } from "../rules/sync-state.js";
import type { SyncContext } from "../tracker.js";

/**
 * Marks a story as working if it may go on now. Otherwise it is marked as queued, and the daemon's workflow admits it
 * when there is room. A story that was started by hand needs no slot, and a fresh one got its slot as it was started.
 */
export async function takeSlot(syncState: SyncState, { host, isAdmitted }: SyncContext): Promise<boolean> {
  const { route, fresh, project } = syncState;
  // A story that was moved here may be on a host that has never had a daemon for its project.
  const needsSlot = route !== null && !fresh && project in (await readMemory(host.home)).caps;
  const mayContinue = isAdmitted || !needsSlot;
  syncState.state = mayContinue ? "working" : "queued";
  return mayContinue;
}
