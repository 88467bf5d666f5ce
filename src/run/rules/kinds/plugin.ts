import { z } from "zod";
import { briefSchema } from "../../../brief-review/rules/brief.js";
import { type Behaviour, DEFAULT_BEHAVIOUR } from "./behaviour.js";

/** A story that a runner asked for with `--task-json`. The runner decides what happens after a stop. */
export const pluginKind = z.object({ name: z.literal("plugin"), brief: briefSchema.nullable() });

export function describePlugin({ brief }: z.infer<typeof pluginKind>): Behaviour {
  return { ...DEFAULT_BEHAVIOUR, brief, waitsAtStop: false, redispatches: false, canMove: false };
}
