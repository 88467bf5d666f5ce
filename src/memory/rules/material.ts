// What the librarian is given to learn from. It has no text of a story, of a stranger or of an unmerged run's agents.

import { z } from "zod";
import { givenLessonSchema } from "./lesson.js";

export const LIBRARIAN = "librarian";
/** The librarian's turn is all that its run has, and comes before any round. */
export const LIBRARIAN_ROUND = 0;

const sourceSchema = z.object({
  kind: z.enum(["comment", "commit", "finding", "check"]),
  url: z.string(),
  /** The files that it is about, if that is known. */
  paths: z.array(z.string()),
  text: z.string(),
});
export type Source = z.infer<typeof sourceSchema>;

export const materialSchema = z.object({
  pr: z.object({ number: z.int(), url: z.string(), state: z.enum(["merged", "closed"]), head: z.string() }),
  mergeCommit: z.string().nullable(),
  /** The branch that the story was for. */
  trunk: z.string(),
  sources: z.array(sourceSchema),
});
export type Material = z.infer<typeof materialSchema>;

/** A lesson that the librarian may repeat or contradict. */
export const knownLessonSchema = givenLessonSchema.extend({ isForgotten: z.boolean() });
export type KnownLesson = z.infer<typeof knownLessonSchema>;

export function makeSourceId(index: number): string {
  return `S${index + 1}`;
}
