import { dirname, join, resolve } from "node:path";
import { exists } from "../host/files.js";
import { Home, userHome, xdgFolder } from "../host/home.js";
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

export function hostFilePath(named: string | undefined, env: Environment): string {
  return resolve(named || env.STORY_DEVELOP_CONFIG || join(xdgFolder("CONFIG", env), "config.toml"));
}

/** The host's TOML. A file that was named must exist; the default one need not. */
async function readHostFile(named: string | undefined, env: Environment): Promise<{ path: string; values: Mapping }> {
  const chosen = named || env.STORY_DEVELOP_CONFIG;
  const path = hostFilePath(named, env);
  const text = chosen || (await exists(path)) ? await readTextFile(path, MAX_CONFIG_BYTES) : "";
  return { path, values: parseTomlMapping(text, path) };
}

export interface TrackerConfig extends DispatchConfig {
  path: string;
  /** Null where no address is configured, and then no Lithos is called. */
  lithos: { url: string; agent: string } | null;
}

/** Its tables for trackers and the daemon. Folders are made absolute, from the file's own. */
export async function readTrackerConfig(
  { config: named, lithosUrl }: { config?: string | undefined; lithosUrl?: string | undefined },
  env: Environment,
): Promise<TrackerConfig> {
  const { path, values } = await readHostFile(named, env);
  const { orchestrator, projects, ...rest } = parseDispatchConfig(values, path);
  const folder = (given: string) =>
    resolve(
      dirname(path),
      given.replace(/^~(?=\/|$)/, () => userHome(env)),
    );
  const [given, source] =
    [
      [lithosUrl, "--lithos-url"],
      [env.LITHOS_URL, "LITHOS_URL"],
      [orchestrator.lithos_url, path],
    ].find(([url]) => url) ?? [];
  // Two hosts under one name would not keep each other off a task.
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

/** Its `[worker]` table alone, so that a fault in another does not keep runs from going on. */
export async function readWorkerConfig(env: Environment): Promise<WorkerConfig> {
  const { path, values } = await readHostFile(undefined, env);
  return parseDispatchConfig({ worker: values.worker }, path).worker;
}

/** The ceiling on the host's spend, as the file has it now. */
export async function readHostCeiling(named: string | undefined, env: Environment): Promise<number | null> {
  return resolveSettings([await readHostConfig(named, env)]).settings.maxDailyCostUsd;
}

/** Its `[notifications]` table alone. A run's file may never have existed. */
export async function readNotificationConfig(
  file: string | null,
  env: Environment,
): Promise<DispatchConfig["notifications"]> {
  const { path, values } = await readHostFile(file && (await exists(file)) ? file : undefined, env);
  return parseDispatchConfig({ notifications: values.notifications }, path).notifications;
}

/** Its settings. */
export async function readHostConfig(named: string | undefined, env: Environment): Promise<Layer> {
  const { path, values: all } = await readHostFile(named, env);
  // Only what is ours is kept: the rest may hold secrets, and this layer is stored with the run.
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

/** A TOML file of `[[reviewers]]`, which are both defined and made the panel. */
export async function readReviewersFile(path: string): Promise<{ reviewerPool: unknown[]; reviewers: unknown[] }> {
  const { reviewers } = parseTomlMapping(await readTextFile(path, MAX_CONFIG_BYTES), path);
  if (!Array.isArray(reviewers) || reviewers.length === 0)
    throw new InputError(`${path} has no reviewers. Write a [[reviewers]] table, with a name, for each.`);
  return { reviewerPool: reviewers, reviewers: reviewers.map((entry) => entry?.name) };
}
