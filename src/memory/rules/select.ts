import { toOneLine } from "../../lib/text.js";
import { type GivenLesson, getConfirmationTime, type Lesson } from "./lesson.js";
import { isGlob, matchesAny } from "./paths.js";
import { listIdentifiers, listWords } from "./words.js";

/** The characters of lessons that a run gets. Its start leaves room for those that only its change will match. */
export const LESSON_ROOM = { atStart: 3000, inAll: 4500 };

/** What a run is about. Without a `story`, only paths count. */
export interface Subject {
  paths: readonly string[];
  story?: string;
}

/** A lesson as a line of a prompt. */
export function formatLesson({ text, paths }: GivenLesson): string {
  return toOneLine(`- ${text}${paths.length > 0 ? ` (${paths.join(", ")})` : ""}`);
}

export function measureLessons(lessons: readonly GivenLesson[]): number {
  return lessons.reduce((sum, lesson) => sum + formatLesson(lesson).length + 1, 0);
}

/**
 * Chooses the lessons that match, as many as fit in `room` characters. A closer match comes first. Among equals, the
 * operator's come first, then those with more of the story's words, and then the newer ones.
 */
export function selectLessons(lessons: readonly Lesson[], { paths, story }: Subject, room: number): Lesson[] {
  const identifiers = new Set(listIdentifiers(story ?? ""));
  const words = new Set(listWords(story ?? "").filter((word) => word.length > 3));
  function rateMatch(lesson: Lesson): number {
    const matching = lesson.paths.filter((pattern) => matchesAny(pattern, paths));
    if (matching.length > 0) return matching.every(isGlob) ? 3 : 4;
    if (listIdentifiers(lesson.text).some((name) => identifiers.has(name))) return 2;
    return lesson.paths.length === 0 && story !== undefined ? 1 : 0;
  }
  const ranked = lessons
    .map((lesson) => ({ lesson, match: rateMatch(lesson) }))
    .filter(({ match }) => match > 0)
    .map((each) => ({ ...each, shared: new Set(listWords(each.lesson.text).filter((word) => words.has(word))).size }))
    .sort(
      (a, b) =>
        b.match - a.match ||
        Math.sign(b.lesson.addedAt) - Math.sign(a.lesson.addedAt) ||
        b.shared - a.shared ||
        getConfirmationTime(b.lesson) - getConfirmationTime(a.lesson),
    );
  const chosen: Lesson[] = [];
  let left = room;
  for (const { lesson } of ranked) {
    const size = measureLessons([lesson]);
    if (size > left) continue;
    chosen.push(lesson);
    left -= size;
  }
  return chosen;
}
