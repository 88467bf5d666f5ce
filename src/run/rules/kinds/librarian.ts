import { z } from "zod";
import { knownLessonSchema, materialSchema } from "../../../memory/rules/material.js";
import { type Behaviour, READ_ONLY_TURN } from "./behaviour.js";

/** One read-only turn that learns from a story's PR, once that has been merged or closed. */
export const librarianKind = z.object({
  name: z.literal("librarian"),
  material: materialSchema,
  known: z.array(knownLessonSchema),
});
export type LibrarianKind = z.infer<typeof librarianKind>;

export function describeLibrarian(): Behaviour {
  return { ...READ_ONLY_TURN, label: "librarian", endsAfter: "learning" };
}
