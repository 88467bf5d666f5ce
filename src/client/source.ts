import { realpath } from "node:fs/promises";
import type { Layer } from "../config/rules/layer.js";
import { exists } from "../host/files.js";
import type { Environment } from "../lib/environment.js";
import { InputError } from "../lib/errors.js";
import { readTrackerConfig } from "../trackers/config.js";
import { readLocalStory } from "../trackers/file.js";
import { describeMissingServers, listServers, listTrackers } from "../trackers/index.js";
import { hasTaskServer, type TrackerConfig } from "../trackers/rules/config.js";
import { requireTaskId } from "../trackers/rules/ref.js";
import type { ReadStory, SourceOptions, StorySource } from "../trackers/source.js";

/** What a command's argument names. A word that is no file is a task's id, if the host has a server for tasks. */
export async function identifySource(name: string, options: SourceOptions, env: Environment): Promise<StorySource> {
  if (/^https?:\/\//i.test(name)) return { issue: name };
  const mayBeTask = /^[\w:-]+$/.test(name) && !(await exists(name));
  return mayBeTask && hasTaskServer(await readTrackerConfig(options, env)) ? { taskId: name } : { file: name };
}

export async function readSource(source: StorySource, options: SourceOptions, env: Environment): Promise<ReadStory> {
  if ("file" in source || "description" in source) return readLocalStory(source, options, env);
  if ("taskId" in source) return readTask(requireTaskId(source.taskId.trim()), options, env);
  for (const tracker of listTrackers()) {
    const story = await tracker.readAddress?.(source.issue, options, env);
    if (story) return story;
  }
  throw new InputError(`No tracker knows the address ${source.issue}.`);
}

async function readTask(id: string, options: SourceOptions, env: Environment): Promise<ReadStory> {
  const config = await readTrackerConfig(options, env);
  for (const [server, context] of listServers(config, env)) {
    const story = await server.readTask(id, context, options);
    if (story) return story;
  }
  throw new InputError(hasTaskServer(config) ? `No tracker knows the task ${id}.` : describeMissingServers(config));
}

/** The settings that a tracker keeps for a checkout's project. */
export async function readTrackerLayers(repo: string, options: SourceOptions, env: Environment): Promise<Layer[]> {
  const config = await readTrackerConfig(options, env);
  const project = await findProjectSlug(repo, config);
  if (!project) return [];
  const layers = await Promise.all(
    listServers(config, env).map(([server, context]) => server.readProjectLayers(project, context)),
  );
  return layers.flat();
}

/** The host's name for the project of a checkout. */
export async function findProjectSlug(repo: string, { projects }: TrackerConfig): Promise<string | undefined> {
  for (const [slug, project] of Object.entries(projects))
    if ((await realpath(project.repo).catch(() => undefined)) === repo) return slug;
  return undefined;
}
