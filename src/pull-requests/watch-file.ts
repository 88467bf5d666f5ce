import { readdir } from "node:fs/promises";
import { basename, join } from "node:path";
import { readJsonIfWhole, toJson, unlessMissing } from "../host/files.js";
import type { Home } from "../host/home.js";
import { withLock } from "../host/lock.js";
import { replaceFile } from "../host/replace-file.js";
import { type Watch, watchSchema } from "./rules/watch.js";

export function readWatch(home: Home, id: string): Promise<Watch | undefined> {
  return readJsonIfWhole(join(home.watches, `${id}.json`), watchSchema);
}

/** Changes a watch as it is now, since its workflow and the `watch` command both write it. Undefined leaves it. */
export async function changeWatch<Changed extends Watch | undefined>(
  home: Home,
  id: string,
  change: (stored: Watch | undefined) => Changed,
): Promise<Changed> {
  await home.create();
  return withLock(join(home.watches, `${id}.lock`), async () => {
    const watch = change(await readWatch(home, id));
    if (watch) await replaceFile(join(home.watches, `${id}.json`), toJson(watch));
    return watch;
  });
}

export async function allWatches(home: Home): Promise<Map<string, Watch>> {
  const watches = new Map<string, Watch>();
  for (const name of ((await unlessMissing(readdir(home.watches))) ?? []).filter((each) => each.endsWith(".json"))) {
    const watch = await readWatch(home, basename(name, ".json"));
    if (watch) watches.set(basename(name, ".json"), watch);
  }
  return watches;
}
