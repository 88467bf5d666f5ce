import { realpath } from "node:fs/promises";
import { resolve } from "node:path";
import { readTrackerConfig, type TrackerConfig } from "../config/host-file.js";
import { DEFAULT_ROUTE, isOurRoute } from "../config/rules/host-config.js";
import type { Layer } from "../config/rules/layer.js";
import { isIssueInRepo } from "../forges/detect.js";
import { reachForge } from "../forges/remote.js";
import { Checkout } from "../git/checkout.js";
import { exists } from "../host/files.js";
import type { Environment } from "../lib/environment.js";
import { InputError } from "../lib/errors.js";
import { makeIssueTaskId, makeTaskId } from "../run/rules/identity.js";
import { parseStory, type Story } from "../run/rules/story.js";
import { readStoryFile } from "../trackers/file.js";
import { withTracker } from "../trackers/index.js";
import { withLithos } from "../trackers/lithos/client.js";
import { projectLayers } from "../trackers/lithos/project-doc.js";
import { taskLayer } from "../trackers/lithos/rules/task.js";
import { parseIssueUrl, requireTaskId, type TrackerRef } from "../trackers/rules/ref.js";

/** A story file, the story's text, a Lithos task's id, or the address of an issue on GitHub or Gitea. */
export type StorySource = { file: string } | { description: string } | { taskId: string } | { issue: string };

export interface SourceOptions {
  /** By default the current folder or, for a Lithos task, its project's repo in the host's TOML. */
  repo?: string | undefined;
  config?: string | undefined;
  lithosUrl?: string | undefined;
  /** For a Lithos task: approval completes it, in place of a merge. */
  completeOnApproval?: boolean | undefined;
}

export interface ReadStory {
  taskId: string;
  repo: string;
  story: Story;
  storyPath: string | null;
  tracker: TrackerRef | null;
  /** The story's own settings, and those that its tracker has for its project. */
  layers: Layer[];
}

/** What a command's argument names. Only where there is a Lithos can a word that is no file be a task. */
export async function sourceNamed(name: string, options: SourceOptions, env: Environment): Promise<StorySource> {
  if (/^https?:\/\//i.test(name)) return { issue: name };
  const mayBeTask = /^[\w:-]+$/.test(name) && !(await exists(name));
  return mayBeTask && (await readTrackerConfig(options, env)).lithos ? { taskId: name } : { file: name };
}

export async function readSource(source: StorySource, options: SourceOptions, env: Environment): Promise<ReadStory> {
  if ("taskId" in source) return readTask(requireTaskId(source.taskId.trim()), options, env);
  if ("issue" in source) return readIssue(source.issue, await repoAt(options.repo, env), env);
  const { story, path } =
    "file" in source
      ? await readStoryFile(source.file)
      : { story: parseStory(source.description, "The description"), path: null };
  const repo = await repoAt(options.repo, env);
  const taskId = makeTaskId(repo, path ? { kind: "file", path } : { kind: "description", text: story.text });
  const layers: Layer[] = [{ kind: "task", source: path ?? "the description", values: story.metadata }];
  return { taskId, repo, story, storyPath: path, tracker: null, layers };
}

/** The settings in Lithos of the project that the host's TOML has for a checkout. */
export async function lithosLayersFor(repo: string, options: SourceOptions, env: Environment): Promise<Layer[]> {
  const config = await readTrackerConfig(options, env);
  const slug = await findProjectSlug(repo, config);
  if (!slug || config.projects[slug]?.issues) return [];
  return (await withLithos(config.lithos, (lithos) => projectLayers(lithos, slug))) ?? [];
}

/** The host's name for the project of a checkout. */
export async function findProjectSlug(repo: string, { projects }: TrackerConfig): Promise<string | undefined> {
  for (const [slug, project] of Object.entries(projects))
    if ((await realpath(project.repo).catch(() => undefined)) === repo) return slug;
  return undefined;
}

export async function repoAt(folder: string | undefined, env: Environment): Promise<string> {
  return (await Checkout.find(resolve(folder ?? "."), env)).path;
}

async function readTask(id: string, options: SourceOptions, env: Environment): Promise<ReadStory> {
  const { lithos, projects, routes, path } = await readTrackerConfig(options, env);
  if (!lithos)
    throw new InputError(
      `No Lithos is configured. Pass --lithos-url, set LITHOS_URL, or put lithos_url under [orchestrator] in ${path}.`,
    );
  const route = routes.find(isOurRoute)?.name ?? DEFAULT_ROUTE.name;
  const tracker = { kind: "lithos" as const, ...lithos, id, route, completes: options.completeOnApproval ?? false };
  const { story, project, layers } = await withTracker({ tracker, repo: "" }, { env }, (each) => each.fetch());
  const repo = await repoAt(options.repo ?? projects[project ?? ""]?.repo, env);
  return { taskId: id, repo, story, storyPath: null, tracker, layers: [taskLayer(id, story), ...layers] };
}

async function readIssue(url: string, repo: string, env: Environment): Promise<ReadStory> {
  const named = parseIssueUrl(url);
  if (!named) throw new InputError(`${url} is not an issue's address, which ends in /OWNER/NAME/issues/NUMBER.`);
  const { ref } = await reachForge(new Checkout(repo, env), env, { url });
  if (!isIssueInRepo(named, ref))
    throw new InputError(
      `${url} is not an issue of ${repo}, whose origin is ${ref.owner}/${ref.repo}. Pass --repo a checkout of its repository.`,
    );
  const tracker = { kind: "issue" as const, number: named.number, url: named.url };
  const { story } = await withTracker({ tracker, repo }, { env }, (each) => each.fetch());
  const taskId = makeIssueTaskId(ref, named.number);
  return { taskId, repo, story, storyPath: null, tracker, layers: [taskLayer(taskId, story)] };
}
