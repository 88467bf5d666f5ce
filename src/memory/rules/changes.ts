// What can happen to a lesson. Each function gives the copies that are then to be merged into the store.

import { digest } from "../../lib/digest.js";
import { InputError } from "../../lib/errors.js";
import { toOneLine } from "../../lib/text.js";
import {
  DAY_MS,
  filterActive,
  getConfirmationTime,
  getState,
  type Lesson,
  lessonSchema,
  MAX_LESSON_CHARS,
  MAX_LESSONS,
  OPERATOR,
} from "./lesson.js";
import { MAX_PATHS, matchesAny } from "./paths.js";
import { measureSimilarity } from "./words.js";

/** From this similarity on, two lessons are about the same thing. Whether they agree cannot be told from their words. */
const NEARLY_THE_SAME = 0.8;
/** Lower, because it is worse to bring back what the operator has removed than to miss a lesson. */
const LIKE_A_FORGOTTEN_ONE = 0.6;

export function parseLessonText(given: string): string {
  const text = toOneLine(given);
  if (!text) throw new InputError("The lesson is empty. Write one or two sentences.");
  if (text.length > MAX_LESSON_CHARS)
    throw new InputError(
      `The lesson has ${text.length} characters, and the limit is ${MAX_LESSON_CHARS}. Write one or two sentences.`,
    );
  return text;
}

/** The same sentence has the same id on every host. */
export function makeLessonId(repositoryId: string, text: string): string {
  return digest([repositoryId, text.normalize().toLowerCase().replace(/\.$/, "")], 8);
}

/** A time that is after all that has happened to a lesson, even if another host's clock is ahead. */
function getNextTime(lesson: Lesson | undefined, now: number): number {
  return lesson
    ? Math.max(now, getConfirmationTime(lesson) + 1, lesson.forgottenAt + 1, (lesson.ended?.at ?? 0) + 1)
    : now;
}

/** Adding a sentence again replaces its paths, and brings it back if it had ended. */
export function addLesson(
  lessons: readonly Lesson[],
  wanted: Pick<Lesson, "id" | "text" | "paths">,
  now: number,
): Lesson {
  const known = lessons.find(({ id }) => id === wanted.id);
  if (!known && filterActive(lessons, now).length >= MAX_LESSONS)
    throw new InputError(`The repository has reached the limit of ${MAX_LESSONS} lessons. Forget some first.`);
  const addedAt = getNextTime(known, now);
  return lessonSchema.parse({ ...wanted, source: OPERATOR, sources: [OPERATOR], createdAt: addedAt, addedAt });
}

export function forgetLesson(lesson: Lesson, now: number): Lesson {
  return { ...lesson, forgottenAt: getNextTime(lesson, now) };
}

export function endLesson(lesson: Lesson, state: NonNullable<Lesson["ended"]>["state"], now: number): Lesson {
  return { ...lesson, ended: { state, at: getNextTime(lesson, now) } };
}

export function countUse(lesson: Lesson, host: string, expiryDays: number, now: number): Lesson {
  const uses = { ...lesson.uses, [host]: (lesson.uses[host] ?? 0) + 1 };
  return { ...lesson, uses, usedAt: now, expiresAt: now + expiryDays * DAY_MS };
}

/** A lesson that the librarian has written. `sameAs` and `replaces` are the ids of known ones. */
export interface NewLesson extends Pick<Lesson, "id" | "text" | "paths" | "citations" | "citedAt" | "source"> {
  sameAs: string | null;
  replaces: string | null;
}

/** Gives nothing if the operator has forgotten such a lesson, or has added one that this would change. */
export function learnLesson(lessons: readonly Lesson[], written: NewLesson, expiryDays: number, at: number): Lesson[] {
  const { sameAs, replaces, ...fields } = written;
  const isLike = ({ text }: Lesson, least: number) => measureSimilarity(text, written.text) >= least;
  const isForgotten = lessons.some(
    (lesson) => getState(lesson, at) === "forgotten" && (lesson.id === sameAs || isLike(lesson, LIKE_A_FORGOTTEN_ONE)),
  );
  const active = filterActive(lessons, at);
  const same = active.find(({ id }) => id === written.id) ?? active.find(({ id }) => id === sameAs);
  const others = active.filter((lesson) => lesson !== same);
  const reworded = others.filter((lesson) => isLike(lesson, NEARLY_THE_SAME) && sharePaths(lesson, written));
  const outdated = others.filter((lesson) => lesson.id === replaces || reworded.includes(lesson));
  if (isForgotten || [same, ...outdated].some((lesson) => lesson?.addedAt)) return [];
  if (!same && active.length - outdated.length >= MAX_LESSONS) return [];

  const merged = [written, ...(same ? [same] : []), ...reworded.filter(({ id }) => id !== replaces)];
  const learned = lessonSchema.parse({
    ...fields,
    ...(same && { id: same.id, text: same.text }),
    paths: [...new Set(merged.flatMap(({ paths }) => paths))].slice(0, MAX_PATHS),
    sources: [...new Set(merged.flatMap((lesson) => ("sources" in lesson ? lesson.sources : lesson.source)))].sort(),
    createdAt: at,
    learnedAt: at,
    expiresAt: at + expiryDays * DAY_MS,
  });
  return [learned, ...outdated.map((lesson) => endLesson(lesson, "replaced", at))];
}

function sharePaths(a: Pick<Lesson, "paths">, b: Pick<Lesson, "paths">): boolean {
  const covers = (patterns: string[], paths: string[]) =>
    patterns.length === 0 || patterns.some((each) => matchesAny(each, paths));
  return covers(a.paths, b.paths) || covers(b.paths, a.paths);
}
