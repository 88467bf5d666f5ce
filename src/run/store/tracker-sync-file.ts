import { readdir, rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { readJsonIfWhole, toJson, unlessMissing, writeOnce } from "../../host/files.js";
import type { Home } from "../../host/home.js";
import { withLock } from "../../host/lock.js";
import { replaceFile } from "../../host/replace-file.js";
import { type Memory, memorySchema } from "../../trackers/rules/memory.js";
import { type Mirror, mirrorSchema } from "../../trackers/rules/sync-state.js";

const fileOf = (home: Home, taskId: string) => join(home.mirrors, `${taskId}.json`);

export function readMirror(home: Home, taskId: string): Promise<Mirror | undefined> {
  return readJsonIfWhole(fileOf(home, taskId), mirrorSchema);
}

/** Does nothing if the story has a whole one. From then on only its workflow writes it. */
export async function createMirror(home: Home, mirror: Mirror): Promise<void> {
  const created = await writeOnce(fileOf(home, mirror.taskId), toJson(mirror));
  if (!created && !(await readMirror(home, mirror.taskId))) await writeMirror(home, mirror);
}

export function writeMirror(home: Home, mirror: Mirror): Promise<void> {
  return replaceFile(fileOf(home, mirror.taskId), toJson(mirror));
}

export function removeMirror(home: Home, taskId: string): Promise<void> {
  return rm(fileOf(home, taskId), { force: true });
}

export async function allMirrors(home: Home): Promise<Mirror[]> {
  const names = ((await unlessMissing(readdir(home.mirrors))) ?? []).filter((name) => name.endsWith(".json"));
  const mirrors: Mirror[] = [];
  for (const name of names) mirrors.push(...[(await readMirror(home, basename(name, ".json"))) ?? []].flat());
  return mirrors;
}

/** The daemon and the worker both count the places that are taken, and then take one. */
export function whileAdmitting<T>(home: Home, work: () => Promise<T>): Promise<T> {
  return withLock(join(home.service, "admission.lock"), work);
}

export async function readMemory(home: Home): Promise<Memory> {
  return (await readJsonIfWhole(join(home.path, "daemon.json"), memorySchema)) ?? memorySchema.parse({});
}

export function writeMemory(home: Home, memory: Memory): Promise<void> {
  return replaceFile(join(home.path, "daemon.json"), toJson(memory));
}
