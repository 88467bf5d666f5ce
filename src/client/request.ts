import { resolve } from "node:path";
import { Checkout } from "../adapters/git/checkout.js";
import { readHostConfig } from "../adapters/host/config.js";
import { readStoryFile } from "../adapters/trackers/file.js";
import { isMapping } from "../domain/documents.js";
import type { Environment } from "../domain/environment.js";
import { taskIdOf } from "../domain/identity.js";
import type { StoryRequest } from "../domain/run/plan.js";
import { type Layer, resolveSettings } from "../domain/settings/resolve.js";
import { SETTING_ROWS, type Settings } from "../domain/settings/table.js";
import { parseStory, withCriteria } from "../domain/story.js";

type Layered = Pick<StoryRequest, "layers">;

export interface SettingsOptions {
  /** Settings at the strength of flags: the story's and the project's outrank them. */
  settings?: Partial<Settings> | undefined;
  /** The host's TOML, in place of the default one. */
  config?: string | undefined;
}

export interface StoryOptions extends SettingsOptions {
  /** A story file, or the story's text. */
  story: { file: string } | { description: string };
  repo: string;
  /** Replaces the story's own criteria. */
  criteria?: string | undefined;
  /** Where the story's directory goes, in place of the state directory. */
  workDir?: string | undefined;
}

/** Reads and checks everything that a command brings with it. */
export async function buildRequest(options: StoryOptions, env: Environment): Promise<StoryRequest> {
  const given = options.story;
  const read =
    "file" in given
      ? await readStoryFile(given.file)
      : { story: parseStory(given.description, "The description"), path: null };
  const story = options.criteria ? withCriteria(read.story, options.criteria) : read.story;
  const repo = (await Checkout.find(resolve(options.repo), env)).path;
  const task: Layer = { kind: "task", source: read.path ?? "the description", values: story.metadata };
  const layers = [task, flagsLayer(options.settings), await readHostConfig(options.config, env)];
  resolveSettings(layers);
  const taskId = taskIdOf(
    repo,
    read.path ? { kind: "file", path: read.path } : { kind: "description", text: story.text },
  );
  return { taskId, repo, story, storyPath: read.path, criteria: options.criteria ?? null, layers };
}

/** An earlier request with its story file and the host's config read again, and these settings on top of its flags. */
export async function renewRequest(
  earlier: StoryRequest,
  options: SettingsOptions,
  env: Environment,
): Promise<StoryRequest> {
  const read = earlier.storyPath ? (await readStoryFile(earlier.storyPath)).story : earlier.story;
  const story = earlier.criteria ? withCriteria(read, earlier.criteria) : read;
  const layers = await Promise.all(
    earlier.layers.map(async (layer): Promise<Layer> => {
      if (layer.kind === "task") return { ...layer, values: story.metadata };
      if (layer.kind === "flags") return flagsLayer(options.settings);
      return readHostConfig(options.config ?? hostFileOf(earlier), env);
    }),
  );
  resolveSettings(layers);
  return withEarlierFlags({ ...earlier, story, layers }, earlier);
}

/** The host's TOML that a request was made under, if it had anything to say. */
export function hostFileOf({ layers }: Layered): string | undefined {
  return layers.find(({ kind, values }) => kind === "host" && Object.keys(values).length > 0)?.source;
}

/** A story's flags add up from command to command; a later one replaces only those that it gives. */
export function withEarlierFlags<Request extends Layered>(request: Request, earlier: Layered): Request {
  const before = earlier.layers.find(({ kind }) => kind === "flags")?.values ?? {};
  const layers = request.layers.map((layer) => {
    if (layer.kind !== "flags") return layer;
    const given = Object.entries(layer.values).map(([flag, value]) => [
      flag,
      isMapping(value) ? Object.assign({}, before[flag], value) : value,
    ]);
    return { ...layer, values: { ...before, ...Object.fromEntries(given) } };
  });
  return { ...request, layers };
}

/** The variables that a request's runs are given from the command's environment. */
export function passedBy({ layers }: Layered): string[] {
  return resolveSettings(layers).settings.passEnv;
}

export function flagsLayer(settings: Partial<Settings> = {}): Layer {
  const given = SETTING_ROWS.flatMap(([name, { flags }]) =>
    flags && settings[name] !== undefined ? [[flags, settings[name]]] : [],
  );
  return { kind: "flags", source: "the command line", values: Object.fromEntries(given) };
}
