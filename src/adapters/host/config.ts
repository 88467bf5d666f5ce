import { join, resolve } from "node:path";
import { isMapping, parseTomlMapping } from "../../domain/documents.js";
import type { Environment } from "../../domain/environment.js";
import { InputError } from "../../domain/errors.js";
import type { Layer } from "../../domain/settings/resolve.js";
import { SETTING_ROWS } from "../../domain/settings/table.js";
import { exists } from "./files.js";
import { xdgFolder } from "./home.js";
import { readTextFile } from "./text-file.js";

export const MAX_CONFIG_BYTES = 256 * 1024;
const WATCHER_KEYS = SETTING_ROWS.map(([, { host }]) => host);

/** The host's TOML. A file that was named must exist; the default one need not. */
export async function readHostConfig(named: string | undefined, env: Environment): Promise<Layer> {
  const chosen = named || env.STORY_DEVELOP_CONFIG;
  const path = resolve(chosen || join(xdgFolder("CONFIG", env), "config.toml"));
  const text = chosen || (await exists(path)) ? await readTextFile(path, MAX_CONFIG_BYTES) : "";
  // Only what is ours is kept: the rest may hold secrets, and this layer is stored with the run.
  const { github_watcher: watcher, ...others } = parseTomlMapping(text, path);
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
