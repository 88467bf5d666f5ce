import { readdir } from "node:fs/promises";
import { basename, join } from "node:path";
import { type Watch, watchSchema } from "../../domain/pr/watch.js";
import { readJsonIfWhole, toJson, unlessMissing } from "../host/files.js";
import type { Home } from "../host/home.js";
import { replaceFile } from "../host/replace-file.js";

export function readWatch(home: Home, id: string): Promise<Watch | undefined> {
  return readJsonIfWhole(join(home.watches, `${id}.json`), watchSchema);
}

export function writeWatch(home: Home, id: string, watch: Watch): Promise<void> {
  return replaceFile(join(home.watches, `${id}.json`), toJson(watch));
}

export async function allWatches(home: Home): Promise<Map<string, Watch>> {
  const watches = new Map<string, Watch>();
  for (const name of ((await unlessMissing(readdir(home.watches))) ?? []).filter((each) => each.endsWith(".json"))) {
    const watch = await readWatch(home, basename(name, ".json"));
    if (watch) watches.set(basename(name, ".json"), watch);
  }
  return watches;
}
