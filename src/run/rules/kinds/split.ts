import { z } from "zod";
import { type Behaviour, READ_ONLY_TURN } from "./behaviour.js";

/** The `split` command: one read-only turn by the planner. */
export const splitKind = z.object({ name: z.literal("split") });

export function describeSplit(): Behaviour {
  return { ...READ_ONLY_TURN, label: "split", endsAfter: "planning" };
}
