import { join } from "node:path";
import { readHostConfig, readWorkerConfig } from "../config/host-file.js";
import { resolveSettings } from "../config/rules/resolve.js";
import { requireNoStoryLost } from "../epics/earlier-stories.js";
import { readEpicFolder } from "../epics/read-folder.js";
import type { Epic, EpicStory } from "../epics/rules/epic.js";
import type { Home } from "../host/home.js";
import type { Environment } from "../lib/environment.js";
import { withoutSecrets } from "../run/known-secrets.js";
import { isSameStory, makeEpicId, makeTaskId } from "../run/rules/identity.js";
import type { StoryRequest } from "../run/rules/plan.js";
import { EpicDir } from "../run/store/epic-dir.js";
import { TaskDir } from "../run/store/task-dir.js";
import { findRepoRoot } from "../trackers/source.js";
import { buildFlagsLayer, buildStoryRequest, type SettingsOptions, withEarlierFlags } from "./request.js";

export interface EpicOptions extends SettingsOptions {
  /** The folder of story files. `settings.maxCostUsd` is the ceiling of all of them together. */
  folder: string;
  /** By default the current folder. */
  repo?: string | undefined;
  /** Where the stories' directories go, in place of the state directory. */
  workDir?: string | undefined;
}

export interface EpicRequest {
  epic: Epic;
  /** In the order of the epic's stories. */
  requests: StoryRequest[];
}

/** Reads and checks an epic's folder and settings. It writes nothing. */
export async function buildEpicRequest(home: Home, options: EpicOptions, env: Environment): Promise<EpicRequest> {
  const folder = await readEpicFolder(options.folder);
  const repo = await findRepoRoot(options.repo, env);
  const id = makeEpicId(repo, folder.path);
  const earlier = await new EpicDir(home, id).read();
  const { maxCostUsd: given, ...others } = options.settings ?? {};
  const maxCostUsd = given === undefined ? (earlier?.maxCostUsd ?? null) : parseCeiling(given);
  // Each story keeps its own ceiling, unless the operator wants none at all.
  const settings = given !== undefined && maxCostUsd === null ? { ...others, maxCostUsd } : others;
  const own = { layers: [buildFlagsLayer(settings), await readHostConfig(options.config, env)] };
  const { layers } = withEarlierFlags(own, earlier ?? { layers: [] });

  const taskIds = new Map(folder.stories.map(({ file, path }) => [file, makeTaskId(repo, { kind: "file", path })]));
  const requests: StoryRequest[] = [];
  const stories: EpicStory[] = [];
  for (const { file, path, story, dependsOn: files } of folder.stories) {
    const taskId = taskIds.get(file) ?? "";
    const dependsOn = files.flatMap((parent) => taskIds.get(parent) ?? []);
    const read = {
      taskId,
      repo,
      story,
      storyPath: path,
      tracker: null,
      layers: [{ kind: "task" as const, source: path, values: story.metadata }],
    };
    const request = await buildStoryRequest(read, { settings, config: options.config }, env);
    requests.push({ ...withEarlierFlags(request, { layers }), epicId: id, dependsOn });
    stories.push({
      taskId,
      taskDir: join(home.runs, taskId),
      file,
      title: request.story.title,
      dependsOn,
      editedSince: null,
    });
  }
  const epic: Epic = {
    format: 1,
    id,
    folder: folder.path,
    repo,
    ...(await withoutSecrets({ title: folder.title, readme: folder.readme }, env)),
    stories,
    layers,
    maxCostUsd,
    concurrency: (await readWorkerConfig(env)).max_turns,
    updatedAt: new Date().toISOString(),
  };
  await requireNoStoryLost(home, epic, requests);
  return { epic, requests };
}

export function parseCeiling(given: number | null): number | null {
  return resolveSettings([buildFlagsLayer({ maxCostUsd: given })]).settings.maxCostUsd;
}

/** Stores each story's request and then the epic, so that its workflow never meets a story that has none. */
export async function storeEpic(
  home: Home,
  { epic, requests }: EpicRequest,
  workDir: string | undefined,
): Promise<Epic> {
  const stories: EpicStory[] = [];
  for (const [index, request] of requests.entries()) {
    const taskDir = await TaskDir.ensure(home, request.taskId, workDir);
    await taskDir.changeRequest((earlier) => withEarlierFlags(request, earlier), request);
    const plan = (await (await taskDir.currentRun())?.read())?.plan;
    const editedSince = plan && !isSameStory(plan, request.story) ? plan.runId : null;
    stories.push({ ...(epic.stories[index] as EpicStory), taskDir: taskDir.path, editedSince });
  }
  await new EpicDir(home, epic.id).write({ ...epic, stories });
  return { ...epic, stories };
}
