import { hasWords, toOneLine } from "../../lib/text.js";
import type { Citation } from "./lesson.js";
import { listIdentifiers } from "./words.js";

const MAX_LINES = 5;
const MAX_LINE_CHARS = 160;

/** Takes the longest of the cited lines, since a short one such as `return;` would be found in any version. */
export function pickCitedLines(lines: readonly string[]): string[] {
  const tidied = new Set(lines.map((line) => toOneLine(line.slice(0, 2 * MAX_LINE_CHARS)).slice(0, MAX_LINE_CHARS)));
  return [...tidied]
    .filter((line) => /[\p{L}\p{N}]/u.test(line))
    .sort((a, b) => b.length - a.length)
    .slice(0, MAX_LINES);
}

/**
 * Whether a file still has half of the cited lines or more, wherever they are and however they are spaced. It must also
 * have each name that the lesson takes from them.
 */
export function isCitedCodeIn({ code }: Citation, lesson: string, text: string): boolean {
  const names = listIdentifiers(lesson).filter((name) => code.some((line) => hasWords(line, name)));
  if (!names.every((name) => hasWords(text, name))) return false;
  const hasEnough = (has: (line: string) => boolean) => 2 * code.filter(has).length >= code.length;
  if (hasEnough((line) => text.includes(line))) return true;
  const unspaced = text.replace(/\s+/g, "");
  return hasEnough((line) => unspaced.includes(line.replaceAll(" ", "")));
}
