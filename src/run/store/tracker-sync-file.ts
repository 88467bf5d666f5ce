import { readdir, rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { readJsonIfWhole, toJson, unlessMissing, writeOnce } from "../../host/files.js";
import type { Home } from "../../host/home.js";
import { replaceFile } from "../../host/replace-file.js";
import { type Memory, memorySchema } from "../../trackers/rules/memory.js";
import { type SyncState, syncStateSchema } from "../../trackers/rules/sync-state.js";

const getSyncFile = (home: Home, taskId: string) => join(home.syncStates, `${taskId}.json`);

export function readSyncState(home: Home, taskId: string): Promise<SyncState | undefined> {
  return readJsonIfWhole(getSyncFile(home, taskId), syncStateSchema);
}

/** Does nothing if the story already has an undamaged sync state. After this, only the sync workflow writes it. */
export async function createSyncState(home: Home, syncState: SyncState): Promise<void> {
  const created = await writeOnce(getSyncFile(home, syncState.taskId), toJson(syncState));
  if (!created && !(await readSyncState(home, syncState.taskId))) await writeSyncState(home, syncState);
}

export function writeSyncState(home: Home, syncState: SyncState): Promise<void> {
  return replaceFile(getSyncFile(home, syncState.taskId), toJson(syncState));
}

export function removeSyncState(home: Home, taskId: string): Promise<void> {
  return rm(getSyncFile(home, taskId), { force: true });
}

export async function listSyncStates(home: Home): Promise<SyncState[]> {
  const names = ((await unlessMissing(readdir(home.syncStates))) ?? []).filter((name) => name.endsWith(".json"));
  const syncStates: SyncState[] = [];
  for (const name of names) {
    const syncState = await readSyncState(home, basename(name, ".json"));
    if (syncState) syncStates.push(syncState);
  }
  return syncStates;
}

export async function readMemory(home: Home): Promise<Memory> {
  return (await readJsonIfWhole(join(home.path, "daemon.json"), memorySchema)) ?? memorySchema.parse({});
}

export function writeMemory(home: Home, memory: Memory): Promise<void> {
  return replaceFile(join(home.path, "daemon.json"), toJson(memory));
}
