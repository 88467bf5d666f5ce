import { resolve } from "node:path";
import { Checkout } from "../adapters/git/checkout.js";
import { readHostConfig } from "../adapters/host/config.js";
import { exists } from "../adapters/host/files.js";
import type { Home } from "../adapters/host/home.js";
import { readTextFile } from "../adapters/host/text-file.js";
import { readStoryFile } from "../adapters/trackers/file.js";
import type { Environment } from "../domain/environment.js";
import { InputError, messageOf } from "../domain/errors.js";
import { jobTaskIdOf } from "../domain/identity.js";
import { type JobKind, type JobRequest, parseTarget, type Source } from "../domain/pr/job.js";
import { type Layer, resolveSettings } from "../domain/settings/resolve.js";
import { MAX_STORY_BYTES, type Story } from "../domain/story.js";
import { flagsLayer, type SettingsOptions } from "./request.js";
import { findRun } from "./run-index.js";

export interface JobOptions extends SettingsOptions {
  /** `142`, `#142` or a PR's address. A review also takes `base..head` or a branch. */
  target: string;
  repo: string;
  /** A story file, or a run or task of this host: its text, criteria and settings, in place of the PR's text. */
  story?: string | undefined;
  /** A list of criteria, or a file of one, in place of the story's. */
  criteria?: string | { file: string } | undefined;
  /** Nothing is done unless these still hold. A commit may be abbreviated. */
  expect?: { repo?: string | undefined; head?: string | undefined; base?: string | undefined };
}

type Particulars = Pick<JobRequest, "publish"> & {
  source?: Source;
  base?: string | undefined;
  resolveOnly?: boolean | undefined;
};

export async function buildJobRequest(
  kind: JobKind,
  options: JobOptions,
  { publish, source = "panel", base, resolveOnly = false }: Particulars,
  { home, env }: { home: Home; env: Environment },
): Promise<JobRequest> {
  const target = parseTarget(options.target);
  if (target.kind !== "pr" && (kind !== "review" || publish))
    throw new InputError(
      `${kind === "review" ? "--comment" : kind} needs a PR: 142, #142 or its URL, and not "${options.target}".`,
    );
  if (base !== undefined && (target.kind === "range" || !/^[^\s-]\S*$/.test(base)))
    throw new InputError(
      target.kind === "range"
        ? "A range names its base already. Leave --base out."
        : `--base "${base}" is not a branch.`,
    );
  const { repo: expectedRepo = null, head = null, base: expectedBase = null } = options.expect ?? {};
  const unfit = [head, expectedBase].find((sha) => sha !== null && !/^[0-9a-f]{7,64}$/.test(sha));
  if (unfit !== undefined) throw new InputError(`"${unfit}" is not a commit. Give at least 7 of its hex digits.`);

  const repo = (await Checkout.find(resolve(options.repo), env)).path;
  const { story, layers } = await layersOf(options, { home, env });
  const given = options.criteria;
  const criteria = typeof given === "object" ? await readTextFile(given.file, MAX_STORY_BYTES) : given;
  if (criteria !== undefined && !criteria.trim()) throw new InputError("The acceptance criteria are empty.");
  return {
    ...{ taskId: jobTaskIdOf(repo, kind, target), repo, layers, kind, source, target, story, publish, resolveOnly },
    ...{ base: base ?? null, criteria: criteria ?? null, expect: { repo: expectedRepo, head, base: expectedBase } },
  };
}

export async function layersOf(
  options: SettingsOptions & Pick<JobOptions, "story">,
  { home, env }: { home: Home; env: Environment },
): Promise<{ story: Story | null; layers: Layer[] }> {
  const story = options.story === undefined ? null : await findStory(home, options.story);
  const task: Layer[] = story ? [{ kind: "task", source: `the story ${options.story}`, values: story.metadata }] : [];
  const layers = [...task, flagsLayer(options.settings), await readHostConfig(options.config, env)];
  resolveSettings(layers);
  return { story, layers };
}

async function findStory(home: Home, name: string): Promise<Story> {
  if (await exists(name)) return (await readStoryFile(name)).story;
  const { dir } = await findRun(home, name).catch((error: unknown) => {
    throw new InputError(`--story "${name}" is not a file. ${messageOf(error)}`);
  });
  return (await dir.read()).plan.story;
}
