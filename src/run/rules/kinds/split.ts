import { z } from "zod";
import { type Behaviour, DEFAULT_BEHAVIOUR } from "./behaviour.js";

/** The `split` command: one read-only turn by the planner. */
export const splitKind = z.object({ name: z.literal("split") });

export function describeSplit(): Behaviour {
  return {
    ...DEFAULT_BEHAVIOUR,
    label: "split",
    endsAfter: "planning",
    needsJudge: false,
    makesCommits: false,
    waitsAtStop: false,
    redispatches: false,
    stopNeedsPerson: false,
    canMove: false,
  };
}
