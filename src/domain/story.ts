import type { ListItem, RootContent } from "mdast";
import { fromMarkdown } from "mdast-util-from-markdown";
import { toString as plainText } from "mdast-util-to-string";
import { z } from "zod";
import { type Mapping, parseYamlMapping } from "./documents.js";
import { InputError } from "./errors.js";
import { clip, normaliseLines, oneLine } from "./text.js";

export const MAX_STORY_BYTES = 256 * 1024;
export const MAX_CRITERIA = 200;

export const storySchema = z.object({
  title: z.string(),
  /** The story as written, without its frontmatter. */
  text: z.string(),
  /** The text less its title and its list of criteria. */
  description: z.string(),
  criteria: z.array(z.object({ id: z.string(), text: z.string() })),
  metadata: z.record(z.string(), z.unknown()),
});
export type Story = z.infer<typeof storySchema>;

const WHOLE_STORY = "Everything the story asks for is done.";
const CRITERIA_LABEL = /^(?:\d+ )*(?:acceptance criteri(?:a|on|as)\b.{0,40}|criteria|acceptance|acs?)$/;
const BULLET = /^[ \t]*(?:[-*+•◦▪‣●–—]|\(?(?:\d+|[a-z])[.)]|AC[- ]?\d+[.:)]|\[[ xX]?\]|[☐☑☒✅])[ \t]+/;

export function storyTooLarge(source: string): InputError {
  return new InputError(
    `${source} is too large: a story may be at most ${MAX_STORY_BYTES / 1024} KB. ` +
      "Split it, or commit the bulk to the repo and refer to it by path.",
  );
}

/** Reads a story: optional YAML frontmatter, a title, a body, and a list under "Acceptance criteria". */
export function parseStory(raw: string, source: string): Story {
  const whole = normaliseLines(raw);
  if (new TextEncoder().encode(whole).length > MAX_STORY_BYTES) throw storyTooLarge(source);

  const { metadata, text } = splitFrontmatter(whole, source);
  const outline = tidyOutline(text);
  const nodes = fromMarkdown(outline).children;
  if (!/[\p{L}\p{N}]/u.test(text.replace(/<!--[\s\S]*?-->/g, ""))) {
    throw new InputError(
      `${source} is empty. Write a "# Title", what to build, and a list under "## Acceptance criteria".`,
    );
  }

  const section = criteriaSection(nodes);
  const holders = criteriaHolders(section);
  const listed = holders.flatMap((node) => criteriaIn(node, outline));
  const criteria = listed.length > 0 ? listed : declaredCriteria(metadata.acceptance_criteria, source);
  if (criteria.length > MAX_CRITERIA) {
    throw new InputError(
      `${source} has ${criteria.length} acceptance criteria and the limit is ${MAX_CRITERIA}. Split the story.`,
    );
  }

  const heading = titleNode(nodes, section);
  const declaredTitle = typeof metadata.title === "string" ? metadata.title : "";
  const firstLine = nodes.filter((node) => node.type !== "html").map((node) => plainText(node).split("\n")[0])[0];
  const title = oneLine((heading && plainText(heading)) || declaredTitle || firstLine || "") || "Untitled story";
  return {
    title: clip(title, 200),
    text,
    description: without(outline, [...(heading ? [heading] : []), ...section.slice(0, 1), ...holders]),
    criteria: (criteria.length > 0 ? criteria : [WHOLE_STORY]).map((item, index) => ({
      id: `AC-${index + 1}`,
      text: item,
    })),
    metadata,
  };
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

/** Turns the headings and bullets that people type, and Markdown does not know, into ones it does. */
function tidyOutline(text: string): string {
  let fenced = false;
  const lines = text.split("\n");
  return lines
    .map((raw, index) => {
      if (/^\s*(?:```|~~~)/.test(raw)) fenced = !fenced;
      if (fenced) return raw;
      const line = raw.replaceAll("\u00A0", " ").replace(/^([ \t]*)[•◦▪‣●–—][ \t]+/, "$1- ");
      if (index === 0) return line.replace(/^(#+)(?=\p{L})/u, "$1 ");
      const underlined = /^(?:=+|-{2,})\s*$/.test(lines[index + 1] ?? "");
      if (underlined || /^(?:#+ |\s*[-*+>] | {4})/.test(line) || !isBareLabel(line)) return line;
      return line.startsWith("#") ? line.replace(/^#+/, "$& ") : `###### ${line.trim()}`;
    })
    .join("\n");
}

function labelOf(text: string): string {
  return text
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+/gu, " ")
    .trim();
}

function isBareLabel(line: string): boolean {
  return line.length < 60 && /^acceptance criteri(?:a|on)$/.test(labelOf(line));
}

/** The criteria heading and what stands under it. A heading that says "acceptance criteria" beats a shorter spelling. */
function criteriaSection(nodes: RootContent[]): RootContent[] {
  const headings = nodes.filter((node) => node.type === "heading");
  const label = (node: RootContent) => labelOf(plainText(node));
  const candidates = headings.filter(
    (node) =>
      CRITERIA_LABEL.test(label(node)) && (node !== headings[0] || node.depth > 1 || isBareLabel(plainText(node))),
  );
  const heading = candidates.find((node) => label(node).includes("acceptance criteri")) ?? candidates[0];
  if (!heading) return [];
  const after = nodes.slice(nodes.indexOf(heading) + 1);
  const endsSection = (node: RootContent, index: number) =>
    node.type === "heading" && node.depth <= heading.depth
      ? true
      : endsBareSection(heading.depth, node, after[index - 1]);
  const end = after.findIndex(endsSection);
  return [heading, ...(end === -1 ? after : after.slice(0, end))];
}

/** Under a label that was not a heading, the next such label ("Notes:", "**Out of scope**") ends the list. */
function endsBareSection(depth: number, node: RootContent, previous: RootContent | undefined): boolean {
  return depth === 6 && previous?.type === "list" && node.type === "paragraph";
}

/** The section's lists. Where it has none, its paragraphs are the criteria. */
function criteriaHolders(section: RootContent[]): RootContent[] {
  const lists = section.filter((node) => node.type === "list");
  return lists.length > 0 ? lists : section.filter((node) => node.type === "paragraph" || node.type === "code");
}

function criteriaIn(node: RootContent, outline: string): string[] {
  if (node.type === "list") return node.children.map((item) => itemText(item, outline)).filter(Boolean);
  return looseItems(node.type === "code" ? node.value : sourceOf(node, outline));
}

function itemText(item: ListItem, outline: string): string {
  const [first = "", ...rest] = sourceOf(item, outline).split("\n");
  const lines = [withoutMarkers(first), ...rest.map((line) => line.replace(/^(?:\t| {1,4})/, "  "))];
  return lines
    .map((line) => line.trimEnd())
    .join("\n")
    .trim();
}

/** Criteria outside a Markdown list: a new one at each marked line or, where none is marked, at each capital. */
function looseItems(block: string): string[] {
  const lines = block.split("\n").filter((line) => line.trim());
  const opener = lines.some((line) => BULLET.test(line)) ? BULLET : /^(?!(?:When|Then|And|But)\b)\p{Lu}/u;
  const items: string[] = [];
  for (const line of lines) {
    if (opener.test(line) || items.length === 0) items.push(withoutMarkers(line));
    else items[items.length - 1] += `\n${line.trim()}`;
  }
  return items.filter(Boolean);
}

function withoutMarkers(line: string): string {
  let rest = `${line} `;
  while (BULLET.test(rest)) rest = rest.replace(BULLET, "");
  return rest.trim();
}

function declaredCriteria(value: unknown, source: string): string[] {
  if (value === undefined || value === null) return [];
  if (typeof value === "string") return looseItems(value);
  const list = z.array(z.string()).safeParse(value);
  if (!list.success) throw new InputError(`acceptance_criteria in ${source} must be text or a list of text.`);
  return list.data.map((item) => item.trim()).filter(Boolean);
}

/** Replaces a story's criteria with ones given apart from it. */
export function withCriteria(story: Story, criteria: string): Story {
  const { criteria: parsed } = parseStory(
    `# Criteria given\n\n## Acceptance criteria\n\n${criteria}`,
    "--acceptance-criteria",
  );
  return { ...story, criteria: parsed };
}

/** The opening heading, else the first top-level one. */
function titleNode(nodes: RootContent[], section: RootContent[]): RootContent | undefined {
  const shown = nodes.filter((node) => node.type !== "html" && node.type !== "thematicBreak");
  return shown.find(
    (node, index) => node.type === "heading" && node !== section[0] && (index === 0 || node.depth === 1),
  );
}

function sourceOf(node: RootContent, outline: string): string {
  return outline.slice(node.position?.start.offset, node.position?.end.offset);
}

function without(outline: string, nodes: RootContent[]): string {
  const ranges = nodes.map((node) => [node.position?.start.offset ?? 0, node.position?.end.offset ?? 0] as const);
  const kept: string[] = [];
  let from = 0;
  for (const [start, end] of ranges.sort((a, b) => a[0] - b[0])) {
    kept.push(outline.slice(from, start).trim());
    from = end;
  }
  return [...kept, outline.slice(from).trim()].filter(Boolean).join("\n\n");
}
