// Lessons in the repository's AGENTS.md.

import { fromMarkdown } from "mdast-util-from-markdown";
import type { GivenLesson } from "./lesson.js";

const HEADING = "## Lessons from reviews";

/** A lesson stays text: it cannot hide in a comment, or import a file as `@path` does for some agent CLIs. */
function escapeForInstructions(text: string): string {
  return text.replace(/(`[^`]+`)|<|(?<!\S)@/g, (found, code?: string) => code ?? `\\${found}`);
}

/** Adds lessons to the end of their section, which is made if need be. The file keeps its line endings. */
export function withLessons(file: string, lessons: readonly GivenLesson[]): string {
  const eol = file.includes("\r\n") ? "\r\n" : "\n";
  const items = lessons.map(({ text, paths }) => {
    const where = paths.map((path) => `\`${path.replaceAll("`", "'")}\``).join(", ");
    return `- ${where && `${where}: `}${escapeForInstructions(text)}${eol}`;
  });
  const headings = fromMarkdown(file.replace(/^\uFEFF/, " ")).children.flatMap((node) =>
    node.type === "heading" && node.depth <= 2 ? (node.position?.start.offset ?? 0) : [],
  );
  const own = headings.findIndex((offset) => file.startsWith(HEADING, offset));
  if (own === -1) return `${file.trim() && file.trimEnd() + eol + eol}${HEADING}${eol}${eol}${items.join("")}`;
  const end = headings[own + 1] ?? file.length;
  const rest = file.slice(end);
  return `${file.slice(0, end).trimEnd()}${eol}${items.join("")}${rest && eol + rest}`;
}

/** Gives a test of whether instructions have a lesson's text, also if its lines have been wrapped since. */
export function findInInstructions(texts: readonly string[]): (lesson: GivenLesson) => boolean {
  const all = texts.join("\n").replace(/\s+/g, " ");
  return ({ text }) => all.includes(escapeForInstructions(text));
}
