import { readHostConfig } from "../config/host-file.js";
import type { Layer } from "../config/rules/layer.js";
import { resolveSettings } from "../config/rules/resolve.js";
import { SETTING_ROWS, SETTINGS, type Settings } from "../config/rules/table.js";
import type { Environment } from "../lib/environment.js";
import { isMapping } from "../lib/mapping.js";
import { withoutSecrets } from "../run/known-secrets.js";
import { requestSchema, type StoryRequest } from "../run/rules/plan.js";
import { withCriteria } from "../run/rules/story.js";
import { readStoryFile } from "../trackers/file.js";
import type { ReadStory, SourceOptions, StorySource } from "../trackers/source.js";
import { readSource } from "./source.js";

type Layered = Pick<StoryRequest, "layers">;

export interface SettingsOptions {
  /** Settings at the strength of flags: the story's and the project's outrank them. */
  settings?: Partial<Settings> | undefined;
  /** The host config file, in place of the default one. */
  config?: string | undefined;
}

export interface StoryOptions extends SettingsOptions, SourceOptions {
  story: StorySource;
  /** Replaces the story's own criteria. */
  criteria?: string | undefined;
  /** Where the story's directory goes, in place of the state directory. */
  workDir?: string | undefined;
}

/** Reads and checks everything that a command brings with it. */
export async function buildRequest(options: StoryOptions, env: Environment): Promise<StoryRequest> {
  return buildStoryRequest(await readSource(options.story, options, env), options, env);
}

export async function buildStoryRequest(
  read: ReadStory,
  { criteria, settings, config }: SettingsOptions & Pick<StoryOptions, "criteria">,
  env: Environment,
): Promise<StoryRequest> {
  const story = criteria ? withCriteria(read.story, criteria) : read.story;
  const layers = [...read.layers, buildFlagsLayer(settings), await readHostConfig(config, env)];
  resolveSettings(layers);
  return requestSchema.parse({
    ...read,
    ...(await withoutSecrets({ story, criteria: criteria ?? null }, env)),
    layers,
  });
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
      if (layer.kind === "task" && earlier.storyPath) return { ...layer, values: story.metadata };
      if (layer.kind === "task" || layer.kind === "project") return layer;
      if (layer.kind === "flags") return buildFlagsLayer(options.settings);
      return readHostConfig(options.config ?? findHostFilePath(earlier), env);
    }),
  );
  // What a tracker holds is read again when the run begins, and may have been put right.
  resolveSettings(earlier.tracker ? layers.filter(({ kind }) => kind === "flags" || kind === "host") : layers);
  return withEarlierFlags({ ...earlier, story: await withoutSecrets(story, env), layers }, earlier);
}

/** The host config file that a request was made under, if it had anything to say. */
export function findHostFilePath({ layers }: Layered): string | undefined {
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
export function listPassedVariables({ layers }: Layered): string[] {
  return listNamedVariables(resolveSettings(layers.filter(({ kind }) => kind === "host")).settings);
}

export function listNamedVariables({ passEnv, registryTokens }: Settings): string[] {
  return [...passEnv, ...Object.values(registryTokens)];
}

export function buildFlagsLayer(settings: Partial<Settings> = {}): Layer {
  const given = SETTING_ROWS.flatMap(([name, { flags }]) =>
    flags && settings[name] !== undefined ? [[flags, settings[name]]] : [],
  );
  // In a layer, null is a value that was not given.
  if (settings.maxCostUsd === null) given.push([SETTINGS.maxCostUsd.flags ?? "", "none"]);
  return { kind: "flags", source: "the command line", values: Object.fromEntries(given) };
}
