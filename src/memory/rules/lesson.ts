import { z } from "zod";

export const MAX_LESSON_CHARS = 500;
export const MAX_LESSONS = 5000;
/** The source of a lesson that the operator has added. */
export const OPERATOR = "operator";

export const DAY_MS = 24 * 3600 * 1000;
/** A lesson is kept this long after it has expired, so that a host which has been away does not bring it back. */
const KEEP_EXPIRED_MS = 365 * DAY_MS;

/** Code that a lesson is about. `code` has some of its lines, and is empty if the whole file is cited. */
const citationSchema = z.object({ path: z.string(), line: z.int().nullable(), code: z.array(z.string()) });
export type Citation = z.infer<typeof citationSchema>;

/** In epoch milliseconds. 0 means never. */
const time = z.number().default(0);

/**
 * A lesson's text never changes, and its times and counts only grow. Its state is computed from them. So two copies
 * can be merged in any order, and nothing that either has recorded is lost.
 */
export const lessonSchema = z.object({
  id: z.string().regex(/^[0-9a-f]{8}$/),
  text: z.string().max(MAX_LESSON_CHARS),
  /** Globs. A lesson with none applies to the whole repository. */
  paths: z.array(z.string()),
  citations: z.array(citationSchema).default([]),
  /** Where the cited code was read. */
  citedAt: z
    .object({ branch: z.string(), sha: z.string().regex(/^[0-9a-f]+$/) })
    .nullable()
    .default(null),
  /** The address of the comment or the PR that it first came from, or `OPERATOR`. */
  source: z.string(),
  sources: z.array(z.string()),
  createdAt: time,
  addedAt: time,
  learnedAt: time,
  usedAt: time,
  expiresAt: time,
  forgottenAt: time,
  ended: z
    .object({ state: z.enum(["replaced", "retired", "moved"]), at: time })
    .nullable()
    .default(null),
  /** How many runs it was given to, on each host. */
  uses: z.record(z.string(), z.int()).default({}),
  /** The latest PR that adds it to AGENTS.md, and the branch that it is for. The number is 0 for a local branch. */
  proposal: z.object({ number: z.int(), base: z.string(), at: time }).nullable().default(null),
});
export type Lesson = z.infer<typeof lessonSchema>;

export const lessonFileSchema = z.object({ format: z.literal(1), lessons: z.array(lessonSchema) });

/** A lesson as a run records it and an agent gets it. */
export const givenLessonSchema = lessonSchema.pick({ id: true, text: true, paths: true, source: true });
export type GivenLesson = z.infer<typeof givenLessonSchema>;

/** A `retired` lesson's code is gone, and a `moved` one is in the repository's instructions now. */
export type LessonState = "active" | "forgotten" | "expired" | NonNullable<Lesson["ended"]>["state"];

/** When it was last added or learned. */
export function getConfirmationTime({ addedAt, learnedAt }: Lesson): number {
  return Math.max(addedAt, learnedAt);
}

export function getState(lesson: Lesson, now: number): LessonState {
  const { addedAt, forgottenAt, ended, expiresAt } = lesson;
  // Only the operator can bring a forgotten lesson back.
  if (forgottenAt > addedAt) return "forgotten";
  if (ended && ended.at > getConfirmationTime(lesson)) return ended.state;
  return addedAt === 0 && expiresAt < now ? "expired" : "active";
}

export function filterActive(lessons: readonly Lesson[], now: number): Lesson[] {
  return lessons.filter((lesson) => getState(lesson, now) === "active");
}

export function countUses({ uses }: Lesson): number {
  return Object.values(uses).reduce((sum, count) => sum + count, 0);
}

/** Gives the same list whatever the order of the copies. The oldest lesson comes first. */
export function mergeLessons(copies: readonly Lesson[], now: number): Lesson[] {
  const byId = new Map<string, Lesson>();
  for (const copy of copies) {
    const other = byId.get(copy.id);
    byId.set(copy.id, other ? mergeCopies(other, copy) : copy);
  }
  return [...byId.values()]
    .filter(
      ({ addedAt, forgottenAt, expiresAt }) => addedAt > 0 || forgottenAt > 0 || expiresAt + KEEP_EXPIRED_MS > now,
    )
    .sort((a, b) => a.createdAt - b.createdAt || a.id.localeCompare(b.id, "en"));
}

function mergeCopies(a: Lesson, b: Lesson): Lesson {
  /** Takes a value from the copy with the higher rank. A tie is decided by the values, so that all hosts agree. */
  function pick<T>(read: (lesson: Lesson) => T, rank: (lesson: Lesson) => number): T {
    const isFirst = rank(a) === rank(b) ? JSON.stringify(read(a)) > JSON.stringify(read(b)) : rank(a) > rank(b);
    return read(isFirst ? a : b);
  }
  const hosts = Object.keys({ ...a.uses, ...b.uses }).sort();
  return {
    id: a.id,
    ...pick(({ text, paths, citations, citedAt }) => ({ text, paths, citations, citedAt }), getConfirmationTime),
    source: pick(
      ({ source }) => source,
      ({ createdAt }) => -createdAt,
    ),
    sources: [...new Set([...a.sources, ...b.sources])].sort(),
    createdAt: Math.min(a.createdAt, b.createdAt),
    addedAt: Math.max(a.addedAt, b.addedAt),
    learnedAt: Math.max(a.learnedAt, b.learnedAt),
    usedAt: Math.max(a.usedAt, b.usedAt),
    expiresAt: Math.max(a.expiresAt, b.expiresAt),
    forgottenAt: Math.max(a.forgottenAt, b.forgottenAt),
    ended: pick(
      ({ ended }) => ended,
      ({ ended }) => ended?.at ?? -1,
    ),
    uses: Object.fromEntries(hosts.map((host) => [host, Math.max(a.uses[host] ?? 0, b.uses[host] ?? 0)])),
    proposal: pick(
      ({ proposal }) => proposal,
      ({ proposal }) => proposal?.at ?? -1,
    ),
  };
}

/** What `lessons --json` prints. */
export interface LessonReport extends GivenLesson {
  state: LessonState;
  /** How many runs it was given to. */
  uses: number;
  /** Everything that it was learned from, with the duplicates that were merged into it. */
  sources: string[];
  /** Each is a path, with the line that the code was on. */
  citations: string[];
  created_at: string;
  last_used_at: string | null;
  /** Null for one that the operator has added. */
  expires_at: string | null;
}

export function toGivenLesson({ id, text, paths, source }: GivenLesson): GivenLesson {
  return { id, text, paths, source };
}

export function toLessonReport(lesson: Lesson, now: number): LessonReport {
  const toTime = (ms: number) => new Date(ms).toISOString();
  return {
    ...toGivenLesson(lesson),
    state: getState(lesson, now),
    uses: countUses(lesson),
    sources: lesson.sources,
    citations: lesson.citations.map(({ path, line }) => (line === null ? path : `${path}:${line}`)),
    created_at: toTime(lesson.createdAt),
    last_used_at: lesson.usedAt > 0 ? toTime(lesson.usedAt) : null,
    expires_at: lesson.addedAt > 0 ? null : toTime(lesson.expiresAt),
  };
}
