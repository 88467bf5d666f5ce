import { realpath } from "node:fs/promises";
import { resolve } from "node:path";
import type { Layer } from "../config/rules/layer.js";
import { readTextFile } from "../host/text-file.js";
import type { Environment } from "../lib/environment.js";
import { makeTaskId } from "../run/rules/identity.js";
import { buildTooLargeError, MAX_STORY_BYTES, parseStory, type Story } from "../run/rules/story.js";
import { findRepoRoot, type ReadStory, type SourceOptions } from "./source.js";

/** Reads a story file. Its real path is part of the story's identity. */
export async function readStoryFile(path: string): Promise<{ story: Story; path: string }> {
  // The limit is on the text as UTF-8, and UTF-16 with CRLF can take four bytes for one.
  const text = await readTextFile(path, 4 * MAX_STORY_BYTES + 2, buildTooLargeError(path));
  return { story: parseStory(text, path), path: await realpath(path).catch(() => resolve(path)) };
}

/** Reads a story that has no tracker: a file, or text that was given on the command line. */
export async function readLocalStory(
  source: { file: string } | { description: string },
  options: SourceOptions,
  env: Environment,
): Promise<ReadStory> {
  const { story, path } =
    "file" in source
      ? await readStoryFile(source.file)
      : { story: parseStory(source.description, "The description"), path: null };
  const repo = await findRepoRoot(options.repo, env);
  const taskId = makeTaskId(repo, path ? { kind: "file", path } : { kind: "description", text: story.text });
  const layers: Layer[] = [{ kind: "task", source: path ?? "the description", values: story.metadata }];
  return { taskId, repo, story, storyPath: path, tracker: null, layers };
}
