// The librarian's handoff: a list of lessons, or none.

import { getErrorMessage, InputError } from "../../lib/errors.js";
import { REDACTED } from "../../lib/secrets.js";
import { clip, normaliseLines } from "../../lib/text.js";
import { parseLocation } from "../../run/rules/cited-location.js";
import { type Entry, readEntries } from "../../run/rules/handoff/sections.js";
import { type NewLesson, parseLessonText } from "./changes.js";
import { type KnownLesson, makeSourceId, type Source } from "./material.js";
import { parsePaths } from "./paths.js";

export const MAX_NEW_LESSONS = 3;
const MAX_CITATIONS = 3;

/** `id` is the key that starts an entry. */
const KEYS = new Map([
  ...["lesson", "text"].map((key) => [key, "id"] as const),
  ...["paths", "path"].map((key) => [key, "paths"] as const),
  ...["cites", "citation", "citations"].map((key) => [key, "cites"] as const),
  ...["source", "same_as", "replaces"].map((key) => [key, key] as const),
]);

/** A place that the librarian cites. Without lines, it is the whole file. */
export interface Place {
  path: string;
  lines: { from: number; to: number } | null;
}

export interface WrittenLesson extends Pick<NewLesson, "text" | "paths" | "source" | "sameAs" | "replaces"> {
  places: Place[];
}

interface Given {
  sources: readonly Source[];
  known: readonly KnownLesson[];
}

export function parseLessons(handoff: string, given: Given): { lessons: WrittenLesson[]; problems: string[] } {
  const entries = readEntries(normaliseLines(handoff).split("\n"), KEYS);
  const lessons: WrittenLesson[] = [];
  const problems: string[] = [];
  if (entries.length === 0 && /^\W*Lessons\b/im.test(handoff) && !/\b(?:none|no lessons?|nothing)\b/i.test(handoff))
    problems.push('No lesson can be read. Start each with "- lesson:", or write "None".');
  for (const [index, entry] of entries.slice(0, 2 * MAX_NEW_LESSONS).entries()) {
    try {
      lessons.push(parseEntry(entry, given));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      problems.push(`Lesson ${index + 1}: ${getErrorMessage(error)}`);
    }
  }
  return { lessons: lessons.slice(0, MAX_NEW_LESSONS), problems };
}

function parseEntry(entry: Entry, { sources, known }: Given): WrittenLesson {
  const text = parseLessonText(entry.id ?? "");
  // The handoff has been through the secret scan.
  if (Object.values(entry).some((value) => value.includes(REDACTED)))
    throw new InputError("It holds a credential. Write it without that.");
  const named = /\bS\d+\b/i.exec(entry.source ?? "")?.[0].toUpperCase();
  const source = sources.length === 1 ? sources[0] : sources.find((_, index) => makeSourceId(index) === named);
  if (!source) throw new InputError("Its source must be the id of one of the sources, such as S1.");
  const cited = splitList(entry.cites);
  const places = (cited.length > 0 ? cited : source.paths).slice(0, MAX_CITATIONS).map(parsePlace);
  if (places.length === 0) throw new InputError("It cites no code. Give a path and lines under cites.");
  const paths = splitList(entry.paths);
  function findKnown(key: "same_as" | "replaces"): string | null {
    const id = /\b[0-9a-f]{8}\b/.exec(entry[key] ?? "")?.[0] ?? null;
    if (id && !known.some((lesson) => lesson.id === id))
      throw new InputError(`${key} names ${id}, which is not a known lesson.`);
    return id;
  }
  return {
    text,
    paths: parsePaths(paths.length > 0 ? paths : places.map(({ path }) => path)),
    places,
    source: source.url,
    sameAs: findKnown("same_as"),
    replaces: findKnown("replaces"),
  };
}

/** Reads `[a, "b"]`, `a, b` or a line for each. A comma inside braces belongs to its glob. */
function splitList(value = ""): string[] {
  const items = clip(value, 4000)
    .replace(/^\[(.*)\]$/s, "$1")
    .split(/\n|,(?![^{]*\})/);
  return items
    .map((item) =>
      item
        .trim()
        .replace(/^- +/, "")
        .replace(/^["'`]|["'`]$/g, ""),
    )
    .filter(Boolean);
}

function parsePlace(cited: string): Place {
  const { path, line } = parseLocation(cited);
  const last = Number(/\d[-–]L?(\d{1,7})\)?$/.exec(cited)?.[1] ?? 0);
  return { path, lines: line ? { from: line, to: Math.max(line, last) } : null };
}
