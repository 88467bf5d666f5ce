import { dirname, join, resolve } from "node:path";
import { exists } from "../host/files.js";
import { getUserHome, getXdgFolder, Home } from "../host/home.js";
import { readTextFile } from "../host/text-file.js";
import { parseTomlMapping } from "../lib/documents.js";
import type { Environment } from "../lib/environment.js";
import { InputError } from "../lib/errors.js";
import { isMapping, type Mapping } from "../lib/mapping.js";
import { type DispatchConfig, parseDispatchConfig, parseLithosUrl, type WorkerConfig } from "./rules/host-config.js";
import type { Layer } from "./rules/layer.js";
import { resolveSettings } from "./rules/resolve.js";
import { SETTING_ROWS } from "./rules/table.js";

export const MAX_CONFIG_BYTES = 256 * 1024;
const WATCHER_KEYS = SETTING_ROWS.map(([, { host }]) => host);

export function getHostFilePath(named: string | undefined, env: Environment): string {
  return resolve(named || env.STORY_DEVELOP_CONFIG || join(getXdgFolder("CONFIG", env), "config.toml"));
}

/** Reads the host config file. A file that was named explicitly must exist, but the default one need not. */
async function readHostFile(named: string | undefined, env: Environment): Promise<{ path: string; values: Mapping }> {
  const chosen = named || env.STORY_DEVELOP_CONFIG;
  const path = getHostFilePath(named, env);
  const text = chosen || (await exists(path)) ? await readTextFile(path, MAX_CONFIG_BYTES) : "";
  return { path, values: parseTomlMapping(text, path) };
}

export interface TrackerConfig extends DispatchConfig {
  path: string;
  /** Null if no address is configured, in which case Lithos is never called. */
  lithos: { url: string; agent: string } | null;
}

/** Reads the tables for trackers and the daemon. Relative paths are resolved against the file's folder. */
export async function readTrackerConfig(
  { config: named, lithosUrl }: { config?: string | undefined; lithosUrl?: string | undefined },
  env: Environment,
): Promise<TrackerConfig> {
  const { path, values } = await readHostFile(named, env);
  const { orchestrator, projects, ...rest } = parseDispatchConfig(values, path);
  const folder = (given: string) =>
    resolve(
      dirname(path),
      given.replace(/^~(?=\/|$)/, () => getUserHome(env)),
    );
  const [given, source] =
    [
      [lithosUrl, "--lithos-url"],
      [env.LITHOS_URL, "LITHOS_URL"],
      [orchestrator.lithos_url, path],
    ].find(([url]) => url) ?? [];
  // Each host needs its own name, or two hosts could both claim the same task.
  const agent = given && (orchestrator.agent_id ?? `story-develop-${await Home.of(env).hostName()}`);
  return {
    ...rest,
    path,
    orchestrator: { ...orchestrator, work_dir: orchestrator.work_dir && folder(orchestrator.work_dir) },
    projects: Object.fromEntries(
      Object.entries(projects).map(([slug, each]) => [slug, { ...each, repo: folder(each.repo) }]),
    ),
    lithos: given && agent ? { url: parseLithosUrl(given, source ?? path), agent } : null,
  };
}

/** Reads only the `[worker]` table, so that an error in another table does not stop runs. */
export async function readWorkerConfig(env: Environment): Promise<WorkerConfig> {
  const { path, values } = await readHostFile(undefined, env);
  return parseDispatchConfig({ worker: values.worker }, path).worker;
}

/** Reads the current ceiling on the host's daily spend. */
export async function readHostCeiling(named: string | undefined, env: Environment): Promise<number | null> {
  return resolveSettings([await readHostConfig(named, env)]).settings.maxDailyCostUsd;
}

/** Reads only the `[notifications]` table. `file` is the path that a run recorded, which may never have existed. */
export async function readNotificationConfig(
  file: string | null,
  env: Environment,
): Promise<DispatchConfig["notifications"]> {
  const { path, values } = await readHostFile(file && (await exists(file)) ? file : undefined, env);
  return parseDispatchConfig({ notifications: values.notifications }, path).notifications;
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
