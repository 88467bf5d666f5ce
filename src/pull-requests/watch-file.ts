// A watcher has two files, each with one writer. A command writes the request, and the workflow writes the state.

import { readdir } from "node:fs/promises";
import { basename, join } from "node:path";
import { readJsonIfWhole, toJson, unlessMissing } from "../host/files.js";
import type { Home } from "../host/home.js";
import { replaceFile } from "../host/replace-file.js";
import { type Watch, type WatchRequest, watchRequestSchema, watchSchema } from "./rules/watch.js";
import { newWatchState } from "./rules/watch-decisions.js";

const getRequestFolder = (home: Home) => join(home.watches, "requests");

export async function writeWatchRequest(home: Home, id: string, request: WatchRequest): Promise<void> {
  await home.create();
  await replaceFile(join(getRequestFolder(home), `${id}.json`), toJson(request));
}

export async function writeWatch(home: Home, id: string, watch: Watch): Promise<void> {
  await replaceFile(join(home.watches, `${id}.json`), toJson(watch));
}

/** The latest request, with the state that was last saved for it. */
export async function readWatch(home: Home, id: string): Promise<Watch | undefined> {
  const [request, saved] = await Promise.all([
    readJsonIfWhole(join(getRequestFolder(home), `${id}.json`), watchRequestSchema),
    readJsonIfWhole(join(home.watches, `${id}.json`), watchSchema),
  ]);
  if (!request) return saved;
  // In a fork, the same number can name a PR of either remote.
  if (saved?.url !== request.url) return { format: 1, ...request, ...newWatchState(request) };
  return { ...saved, layers: request.layers, story: request.story };
}

export async function listWatches(home: Home): Promise<Map<string, Watch>> {
  const lists = await Promise.all([home.watches, getRequestFolder(home)].map((path) => unlessMissing(readdir(path))));
  const names = lists.flatMap((list) => list ?? []).filter((name) => name.endsWith(".json"));
  const watches = new Map<string, Watch>();
  for (const id of new Set(names.map((name) => basename(name, ".json")))) {
    const watch = await readWatch(home, id);
    if (watch) watches.set(id, watch);
  }
  return watches;
}

export async function requireWatch(home: Home, id: string): Promise<Watch> {
  const watch = await readWatch(home, id);
  if (!watch) throw new Error(`The files of ${id} are gone from ${home.watches}.`);
  return watch;
}
