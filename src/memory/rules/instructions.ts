// Lessons in the repository's AGENTS.md.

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
  const section = new RegExp(`^${HEADING}[ \\t]*\\r?\\n(?:(?!#{1,2} ).*\\r?\\n?)*`, "m").exec(file);
  if (!section) return `${file.trim() && file.trimEnd() + eol + eol}${HEADING}${eol}${eol}${items.join("")}`;
  const rest = file.slice(section.index + section[0].length);
  return `${file.slice(0, section.index)}${section[0].trimEnd()}${eol}${items.join("")}${rest && eol + rest}`;
}

/** Gives a test of whether instructions have a lesson's text, also if its lines have been wrapped since. */
export function findInInstructions(texts: readonly string[]): (lesson: GivenLesson) => boolean {
  const all = texts.join("\n").replace(/\s+/g, " ");
  return ({ text }) => all.includes(escapeForInstructions(text));
}
