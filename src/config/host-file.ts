import { join, resolve } from "node:path";
import { exists } from "../host/files.js";
import { getXdgFolder } from "../host/home.js";
import { readTextFile } from "../host/text-file.js";
import { parseTomlMapping } from "../lib/documents.js";
import type { Environment } from "../lib/environment.js";
import { InputError } from "../lib/errors.js";
import { isMapping, type Mapping } from "../lib/mapping.js";
import { type NotificationConfig, parseHostTables, type WorkerConfig } from "./rules/host-config.js";
import type { Layer } from "./rules/layer.js";
import { resolveSettings } from "./rules/resolve.js";
import { SETTING_ROWS } from "./rules/table.js";

export const MAX_CONFIG_BYTES = 256 * 1024;
const WATCHER_KEYS = SETTING_ROWS.map(([, { host }]) => host);

export function getHostFilePath(named: string | undefined, env: Environment): string {
  return resolve(named || env.STORY_DEVELOP_CONFIG || join(getXdgFolder("CONFIG", env), "config.toml"));
}

/** Reads the host config file. A file that was named explicitly must exist, but the default one need not. */
export async function readHostFile(
  named: string | undefined,
  env: Environment,
): Promise<{ path: string; values: Mapping }> {
  const chosen = named || env.STORY_DEVELOP_CONFIG;
  const path = getHostFilePath(named, env);
  const text = chosen || (await exists(path)) ? await readTextFile(path, MAX_CONFIG_BYTES) : "";
  return { path, values: parseTomlMapping(text, path) };
}

/** Reads only the `[worker]` table, so that an error in another table does not stop runs. */
export async function readWorkerConfig(env: Environment): Promise<WorkerConfig> {
  const { path, values } = await readHostFile(undefined, env);
  return parseHostTables({ worker: values.worker }, path).worker;
}

/** Reads the current ceiling on the host's daily spend. */
export async function readHostCeiling(named: string | undefined, env: Environment): Promise<number | null> {
  return resolveSettings([await readHostConfig(named, env)]).settings.maxDailyCostUsd;
}

/** Reads only the `[notifications]` table. `file` is the path that a run recorded, which may never have existed. */
export async function readNotificationConfig(file: string | null, env: Environment): Promise<NotificationConfig> {
  const { path, values } = await readHostFile(file && (await exists(file)) ? file : undefined, env);
  return parseHostTables({ notifications: values.notifications }, path).notifications;
}

/** Reads the host's layer of settings. */
export async function readHostConfig(named: string | undefined, env: Environment): Promise<Layer> {
  const { path, values: all } = await readHostFile(named, env);
  // Only our own tables are kept, because the rest may hold secrets and this layer is stored with the run.
  const { github_watcher: watcher, ...others } = all;
  const tables = Object.entries(others).filter(([name]) => /^story.?develop|^default_models$/i.test(name));
  const harmless = Object.entries(isMapping(watcher) ? watcher : {}).filter(
    ([key, value]) => typeof value !== "string" || WATCHER_KEYS.includes(`github_watcher.${key}`),
  );
  const values = {
    ...Object.fromEntries(tables),
    ...(harmless.length > 0 && { github_watcher: Object.fromEntries(harmless) }),
  };
  return { kind: "host", source: path, values };
}

/** Reads a TOML file of `[[reviewers]]`, which both defines the reviewers and makes them the panel. */
export async function readReviewersFile(path: string): Promise<{ reviewerPool: unknown[]; reviewers: unknown[] }> {
  const { reviewers } = parseTomlMapping(await readTextFile(path, MAX_CONFIG_BYTES), path);
  if (!Array.isArray(reviewers) || reviewers.length === 0)
    throw new InputError(`${path} has no reviewers. Write a [[reviewers]] table, with a name, for each.`);
  return { reviewerPool: reviewers, reviewers: reviewers.map((entry) => entry?.name) };
}
