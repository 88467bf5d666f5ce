import { realpath } from "node:fs/promises";
import { readTrackerConfig, type TrackerConfig } from "../config/host-file.js";
import type { Layer } from "../config/rules/layer.js";
import { exists } from "../host/files.js";
import type { Environment } from "../lib/environment.js";
import { InputError } from "../lib/errors.js";
import { readLocalStory } from "../trackers/file.js";
import { listTrackers } from "../trackers/index.js";
import type { ReadStory, SourceOptions, StorySource } from "../trackers/source.js";

/** What a command's argument names. A word that is no file is a task's id, if the host has a server for tasks. */
export async function sourceNamed(name: string, options: SourceOptions, env: Environment): Promise<StorySource> {
  if (/^https?:\/\//i.test(name)) return { issue: name };
  const mayBeTask = /^[\w:-]+$/.test(name) && !(await exists(name));
  return mayBeTask && (await readTrackerConfig(options, env)).lithos ? { taskId: name } : { file: name };
}

export async function readSource(source: StorySource, options: SourceOptions, env: Environment): Promise<ReadStory> {
  if ("file" in source || "description" in source) return readLocalStory(source, options, env);
  for (const tracker of listTrackers()) {
    const story = await tracker.readStory?.(source, options, env);
    if (story) return story;
  }
  throw new InputError(`No tracker knows the story ${JSON.stringify(source)}.`);
}

/** The settings that a tracker keeps for a checkout's project. */
export async function readTrackerLayers(repo: string, options: SourceOptions, env: Environment): Promise<Layer[]> {
  const config = await readTrackerConfig(options, env);
  const project = await findProjectSlug(repo, config);
  if (!project) return [];
  const layers = await Promise.all(listTrackers().map((tracker) => tracker.readProjectLayers?.(project, config) ?? []));
  return layers.flat();
}

/** The host's name for the project of a checkout. */
export async function findProjectSlug(repo: string, { projects }: TrackerConfig): Promise<string | undefined> {
  for (const [slug, project] of Object.entries(projects))
    if ((await realpath(project.repo).catch(() => undefined)) === repo) return slug;
  return undefined;
}
