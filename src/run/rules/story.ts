import { z } from "zod";
import { parseYamlMapping } from "../../lib/documents.js";
import { InputError } from "../../lib/errors.js";
import type { Mapping } from "../../lib/mapping.js";
import { clip, normaliseLines, toOneLine, withoutEscapes } from "../../lib/text.js";
import { listItems, parseOutline } from "./story-outline.js";

export const MAX_STORY_BYTES = 256 * 1024;
const MAX_CRITERIA = 200;

export const storySchema = z.object({
  title: z.string(),
  /** The story as written, without its frontmatter. */
  text: z.string(),
  /** The text without its title and its list of criteria. */
  description: z.string(),
  criteria: z.array(z.object({ id: z.string(), text: z.string() })),
  metadata: z.record(z.string(), z.unknown()),
});
export type Story = z.infer<typeof storySchema>;

const WHOLE_STORY = "Everything the story asks for is done.";

export function buildTooLargeError(source: string): InputError {
  return new InputError(
    `${source} is too large: a story may be at most ${MAX_STORY_BYTES / 1024} KB. ` +
      "Split it, or commit the bulk to the repo and refer to it by path.",
  );
}

/** Reads a story: optional YAML frontmatter, a title, a body, and a list under "Acceptance criteria". */
export function parseStory(raw: string, source: string): Story {
  const whole = normaliseLines(raw);
  if (new TextEncoder().encode(whole).length > MAX_STORY_BYTES) throw buildTooLargeError(source);

  const { metadata, text } = splitFrontmatter(whole, source);
  const outline = parseOutline(withoutEscapes(text));
  if (outline.empty)
    throw new InputError(
      `${source} is empty. Write a "# Title", what to build, and a list under "## Acceptance criteria".`,
    );
  const criteria =
    outline.criteria.length > 0 ? outline.criteria : parseDeclaredCriteria(metadata.acceptance_criteria, source);
  const declaredTitle = typeof metadata.title === "string" ? metadata.title : "";
  const title = toOneLine(outline.heading || declaredTitle || outline.firstLine) || "Untitled story";
  return {
    title: clip(title, 200),
    text,
    description: outline.description,
    criteria: numberCriteria(criteria, source),
    metadata,
  };
}

/** Replaces a story's criteria with those of `--acceptance-criteria`. */
export function withCriteria(story: Story, criteria: string): Story {
  return {
    ...story,
    criteria: numberCriteria(listItems(withoutEscapes(normaliseLines(criteria))), "--acceptance-criteria"),
  };
}

export function numberCriteria(criteria: string[], source: string): Story["criteria"] {
  if (criteria.length > MAX_CRITERIA) {
    throw new InputError(
      `${source} has ${criteria.length} acceptance criteria and the limit is ${MAX_CRITERIA}. Split the story.`,
    );
  }
  return (criteria.length > 0 ? criteria : [WHOLE_STORY]).map((text, index) => ({ id: `AC-${index + 1}`, text }));
}

function splitFrontmatter(whole: string, source: string): { metadata: Mapping; text: string } {
  const text = whole.trim();
  const opensWithKey = /^---[ \t]*\n(?:[ \t]*(?:#.*)?\n)*[ \t]*(?:["']?[\w-]+["']?[ \t]*:|---)/.test(text);
  if (!opensWithKey) return { metadata: {}, text };
  const match = /^---[ \t]*\n([\s\S]*?\n)??(?:---|\.\.\.)[ \t]*(?:\n|$)/.exec(text);
  if (!match) throw new InputError(`The frontmatter of ${source} is never closed. End it with a line of "---".`);
  return {
    metadata: parseYamlMapping(match[1] ?? "", `The frontmatter of ${source}`),
    text: text.slice(match[0].length).trim(),
  };
}

export function parseDeclaredCriteria(value: unknown, source: string): string[] {
  if (value === undefined || value === null) return [];
  if (typeof value === "string") return listItems(withoutEscapes(normaliseLines(value)));
  const list = z.array(z.string()).safeParse(value);
  if (!list.success) throw new InputError(`acceptance_criteria in ${source} must be text or a list of text.`);
  return list.data.map((item) => item.trim()).filter(Boolean);
}

/**
 * Turns text from a tracker into a story. The title goes first, so the text is never read as frontmatter and cannot
 * change a setting.
 */
export function parseTrackerText(title: string, body: string, source: string): Story {
  return parseStory(`# ${toOneLine(title) || "Untitled"}\n\n${body}`, source);
}
