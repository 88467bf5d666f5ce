import { z } from "zod";
import { briefSchema } from "../../../brief-review/rules/brief.js";
import { type Behaviour, DEFAULT_BEHAVIOUR } from "./behaviour.js";

/** A story that is developed on a new branch and delivered as a PR. */
export const storyKind = z.object({ name: z.literal("story"), brief: briefSchema.nullable() });

export function describeStory({ brief }: z.infer<typeof storyKind>): Behaviour {
  return { ...DEFAULT_BEHAVIOUR, brief };
}
