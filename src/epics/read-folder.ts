import { readdir, realpath } from "node:fs/promises";
import { basename, join } from "node:path";
import { readTextFile } from "../host/text-file.js";
import { getErrorMessage, InputError } from "../lib/errors.js";
import { clip, normaliseLines, toOneLine } from "../lib/text.js";
import type { Story } from "../run/rules/story.js";
import { parseOutline } from "../run/rules/story-outline.js";
import { readStoryFile } from "../trackers/file.js";
import { MAX_README_BYTES, MAX_STORIES } from "./rules/epic.js";
import { type Node, readDependsOn, sortGraph } from "./rules/graph.js";

export interface EpicFolder {
  path: string;
  title: string;
  readme: string;
  /** Each comes after those that it depends on. `path` is the file's real path. */
  stories: (Node & { path: string; story: Story })[];
}

/** Reads the Markdown files at the top of a folder. Throws an `InputError` unless they make an epic. */
export async function readEpicFolder(given: string): Promise<EpicFolder> {
  const listed = await readdir(given).catch((error: unknown) => {
    throw new InputError(`Cannot read the folder ${given}: ${getErrorMessage(error)}.`);
  });
  const path = await realpath(given);
  const markdown = listed.filter((name) => /^[^.].*\.(?:md|markdown)$/is.test(name));
  const readmes = markdown.filter((name) => /^readme\.\w+$/i.test(name));
  const [readmeFile] = readmes;
  const files = markdown
    .filter((name) => !readmes.includes(name))
    .sort(new Intl.Collator("en", { numeric: true }).compare);
  if (files.length === 0)
    throw new InputError(`${given} has no story. An epic is a folder of story files that end in .md, and a README.md.`);
  if (files.length > MAX_STORIES)
    throw new InputError(
      `${given} has ${files.length} stories, and the limit is ${MAX_STORIES}. Make it several epics.`,
    );

  const stories: EpicFolder["stories"] = [];
  for (const file of files) {
    const { story, path: real } = await readStoryFile(join(given, file));
    const twin = stories.find((other) => other.path === real);
    if (twin) throw new InputError(`${twin.file} and ${file} in ${given} are the same file. Remove one of them.`);
    stories.push({ file, path: real, story, dependsOn: readDependsOn(story, file) });
  }
  const readme = readmeFile ? normaliseLines(await readTextFile(join(given, readmeFile), MAX_README_BYTES)).trim() : "";
  const frontmatter = /^---\n[\s\S]*?\n---(?=\n|$)/.exec(readme)?.[0] ?? "";
  if (/^develop_/m.test(frontmatter))
    throw new InputError(
      `The settings in ${readmeFile} have no effect. Give them as flags, or in each story's frontmatter.`,
    );
  const title = clip(toOneLine(parseOutline(readme.slice(frontmatter.length)).heading || basename(path)), 200);
  return { path, title, readme, stories: sortGraph(stories) };
}
