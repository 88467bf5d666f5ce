import { z } from "zod";

export const lithosRefSchema = z.object({
  kind: z.literal("lithos"),
  url: z.string(),
  agent: z.string(),
  id: z.string(),
  /** The claim's aspect. */
  route: z.string(),
  /** Approval completes the task, in place of a merge. */
  completes: z.boolean(),
});
export type LithosRef = z.infer<typeof lithosRefSchema>;
