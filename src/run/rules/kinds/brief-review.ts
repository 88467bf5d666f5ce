import { z } from "zod";
import { briefSchema } from "../../../brief-review/rules/brief.js";
import { type Behaviour, DEFAULT_BEHAVIOUR } from "./behaviour.js";

/** The `brief-review` command: one read-only turn, with no coder after it. */
export const briefReviewKind = z.object({ name: z.literal("brief-review"), brief: briefSchema });

export function describeBriefReview({ brief }: z.infer<typeof briefReviewKind>): Behaviour {
  return {
    ...DEFAULT_BEHAVIOUR,
    label: "brief-review",
    brief,
    endsAfter: "brief review",
    needsJudge: false,
    makesCommits: false,
    waitsAtStop: false,
    redispatches: false,
    stopNeedsPerson: false,
    canMove: false,
  };
}
