import { z } from "zod";

/** An extra parent for a commit. It makes git treat a squashed or rebased branch as one that was merged. */
export const graftSchema = z.object({ commit: z.string(), parent: z.string() });
export type Graft = z.infer<typeof graftSchema>;
