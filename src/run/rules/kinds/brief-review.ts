import { z } from "zod";
import { briefSchema } from "../../../brief-review/rules/brief.js";
import { type Behaviour, READ_ONLY_TURN } from "./behaviour.js";

/** The `brief-review` command: one read-only turn, with no coder after it. */
export const briefReviewKind = z.object({ name: z.literal("brief-review"), brief: briefSchema });

export function describeBriefReview({ brief }: z.infer<typeof briefReviewKind>): Behaviour {
  return { ...READ_ONLY_TURN, label: "brief-review", brief, endsAfter: "brief review" };
}
