import { z } from "zod";

/** What a story that builds on others knows of them. */
export const stackPlanSchema = z.object({
  parents: z.array(z.object({ taskId: z.string(), branch: z.string() })),
  /** What the stories under it delivered, nearest first. */
  ancestors: z.array(
    z.object({ branch: z.string(), title: z.string(), summary: z.string(), files: z.array(z.string()) }),
  ),
  /** These two are described in entry.ts. */
  needs: z.string().nullable(),
  mergeBranch: z.string(),
  /** The base that the run was planned with. If it has another now, the operator has chosen that. */
  base: z.string(),
});
export type StackPlan = z.infer<typeof stackPlanSchema>;
