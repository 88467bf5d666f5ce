import { realpath } from "node:fs/promises";
import { resolve } from "node:path";
import { readTextFile } from "../host/text-file.js";
import { MAX_STORY_BYTES, parseStory, type Story, storyTooLarge } from "../run/rules/story.js";

/** Reads a story file. Its real path is part of the story's identity. */
export async function readStoryFile(path: string): Promise<{ story: Story; path: string }> {
  // The limit is on the text as UTF-8, and UTF-16 with CRLF can take four bytes for one.
  const text = await readTextFile(path, 4 * MAX_STORY_BYTES + 2, storyTooLarge(path));
  return { story: parseStory(text, path), path: await realpath(path).catch(() => resolve(path)) };
}
