import type { Home } from "../../host/home.js";
import { listSyncStates, readMemory, whileAdmitting, writeSyncState } from "../../run/store/tracker-sync-file.js";
import { findSlots, heldBy } from "../rules/admission.js";
import type { SyncState } from "../rules/sync-state.js";

/** Takes a slot for a story's run, if its project has one. Otherwise the story is queued. */
export function takeSlot(home: Home, syncState: SyncState): Promise<boolean> {
  return whileAdmitting(home, async () => {
    const { caps, foreign } = await readMemory(home);
    const others = (await listSyncStates(home)).filter(({ taskId }) => taskId !== syncState.taskId);
    const own = syncState.route && !syncState.fresh ? caps[syncState.project] : undefined;
    const held = own && heldBy(syncState.project, [...foreign, ...others.flatMap(findSlots)], own);
    syncState.state = held ? "queued" : "working";
    if (!held) await writeSyncState(home, syncState);
    return !held;
  });
}
