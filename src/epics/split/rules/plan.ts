// The planner's handoff: questions and an overview, and then each story file after a line that names it.

import { stringify } from "yaml";
import { getErrorMessage, InputError } from "../../../lib/errors.js";
import { clip, fence, normaliseLines, printable, toOneLine } from "../../../lib/text.js";
import { parseStory, type Story } from "../../../run/rules/story.js";
import { listItems, parseOutline } from "../../../run/rules/story-outline.js";
import { MAX_README_BYTES, MAX_STORIES } from "../../rules/epic.js";
import { type Node, readDependsOn, sortGraph } from "../../rules/graph.js";

const SEPARATOR = /^=== *([^=\n]*\.md) *===[ \t]*$/im;
const FILE_NAME = /^[a-z0-9][a-z0-9_-]{0,79}\.md$/;
const KEYS = ["depends_on", "covers"];
const MAX_QUESTIONS = 20;
/** A UTF-16 unit takes at most three bytes, and the operator needs room for the answers. */
const README_CHARS = Math.floor(MAX_README_BYTES / 3.2);

interface PlannedStory extends Node {
  story: Story;
  /** The ids of the original's criteria that it owns. */
  covers: string[];
}

export interface SplitPlan {
  questions: string[];
  overview: string;
  /** Each comes after those that it depends on. */
  stories: PlannedStory[];
}

/** Reads a plan, and checks it against the story that was split. It is usable only if there are no `problems`. */
export function parseSplitPlan(text: string, original: Story): SplitPlan & { problems: string[] } {
  const [preamble = "", ...parts] = printable(normaliseLines(text)).split(SEPARATOR);
  const problems: string[] = [];
  function attempt<T>(work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      problems.push(...getErrorMessage(error).split("\n"));
      return undefined;
    }
  }
  const count = parts.length / 2;
  if (count === 0) problems.push('There is no story. Start each with a line such as "=== 01-parser.md ===".');
  if (count > MAX_STORIES) problems.push(`There are ${count} stories, and the limit is ${MAX_STORIES}.`);
  const read: PlannedStory[] = [];
  for (let index = 0; index < parts.length && count <= MAX_STORIES; index += 2) {
    const story = attempt(() => parsePlannedStory(parts[index] ?? "", parts[index + 1] ?? "", original, read));
    if (story) read.push(story);
  }
  // With a story unread, the graph and the criteria would only seem to be wrong.
  const isWhole = problems.length === 0;
  const stories = (isWhole && attempt(() => sortGraph(read))) || [];
  for (const { id, text: criterion } of isWhole ? original.criteria : [])
    if (!read.some(({ covers }) => covers.includes(id)))
      problems.push(`No story covers ${id}: ${clip(toOneLine(criterion), 300)}`);
  const questions = listItems(readSection(preamble, "questions")).filter((item) => !/^\W*none\W*$/i.test(item));
  if (questions.length > MAX_QUESTIONS)
    problems.push(`There are ${questions.length} questions. Ask the ${MAX_QUESTIONS} that matter most.`);
  return {
    questions: questions.map((question) => clip(toOneLine(question), 500)),
    overview: clip(readSection(preamble, "overview"), 4000),
    stories,
    problems,
  };
}

function parsePlannedStory(file: string, text: string, original: Story, earlier: readonly Node[]): PlannedStory {
  if (!FILE_NAME.test(file) || file === "readme.md")
    throw new InputError(
      `"${clip(file, 100)}" cannot be a story's file. Use small letters, digits and hyphens, and end in .md.`,
    );
  if (earlier.some((other) => other.file === file)) throw new InputError(`There are two stories named ${file}.`);
  const story = parseStory(text, file);
  const other = Object.keys(story.metadata).find((key) => !KEYS.includes(key));
  if (other)
    throw new InputError(`The frontmatter of ${file} has ${clip(other, 100)}. It may have only ${KEYS.join(" and ")}.`);
  const { heading, criteria } = parseOutline(story.text);
  if (!heading || criteria.length === 0)
    throw new InputError(`${file} needs a "# Title" and a list under "## Acceptance criteria".`);
  const covers = [story.metadata.covers ?? []]
    .flat()
    .flatMap((item) => String(item).split(","))
    .map((id) => id.trim());
  const unknown = covers.find((id) => !original.criteria.some((criterion) => criterion.id === id));
  if (unknown)
    throw new InputError(`${file} covers ${clip(unknown, 100)}, which is not one of the original's criteria.`);
  return { file, story, covers, dependsOn: readDependsOn(story, file) };
}

/** Its heading may be bold text, end in a colon, or have a word before it, as in "Open questions". */
function readSection(text: string, name: "questions" | "overview"): string {
  const parts = text.split(/^(?:#+ *|\*\*)(?:\w+ )?(questions|overview)[:* ]*$/im);
  const index = parts.findIndex((part, at) => at % 2 === 1 && part.toLowerCase() === name);
  return index === -1 ? "" : (parts[index + 1] ?? "").trim();
}

/** The epic's files, by name. The frontmatter is ours, so a story has the original's settings and none of the planner's. */
export function renderEpicFiles(plan: SplitPlan, original: Story): Record<string, string> {
  const settings = Object.fromEntries(Object.entries(original.metadata).filter(([key]) => key.startsWith("develop_")));
  const stories = plan.stories.map(({ file, story, dependsOn, covers }) => {
    const frontmatter = stringify({ depends_on: dependsOn, covers, ...settings });
    return [file, `---\n${frontmatter}---\n\n${story.text}\n`];
  });
  return { "README.md": renderReadme(plan, original), ...Object.fromEntries(stories) };
}

function renderReadme({ questions, overview, stories }: SplitPlan, original: Story): string {
  const listFiles = (nodes: readonly string[]) => nodes.map((file) => `\`${file}\``).join(", ");
  const owners = original.criteria.map(({ id, text }) => {
    const files = stories.filter(({ covers }) => covers.includes(id)).map(({ file }) => file);
    return `- ${id}: ${toOneLine(text)} (${listFiles(files)})`;
  });
  const asked = [
    "## Questions",
    "The planner could not settle these from the code. Answer them here, or in the stories, before you run this folder.",
    questions.map((question) => `- ${question}`).join("\n"),
  ];
  const parts = [
    `# ${original.title}`,
    ...(questions.length > 0 ? asked : []),
    ...(overview ? ["## Overview", overview] : []),
    "## Which story owns each criterion",
    owners.join("\n"),
  ];
  const opening = clip(parts.join("\n\n"), README_CHARS - 1000);
  const text = clip(original.text, README_CHARS - opening.length);
  const heading =
    text === original.text
      ? "## The original story"
      : "## The start of the original story, which is too long to quote whole";
  return `${opening}\n\n${heading}\n\n${fence(text, "markdown")}\n`;
}
