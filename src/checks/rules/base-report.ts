import { z } from "zod";
import { skippedCheckSchema } from "./checks.js";

/** The results of the checks on the base commit. It includes their output, so it is kept in a file, not in Temporal. */
export const baseReportSchema = z.object({
  /** Each tool with its version. */
  tools: z.string(),
  checks: z.array(
    z.object({
      name: z.string(),
      commands: z.string(),
      passed: z.boolean(),
      result: z.string(),
      /** Why a run would stop before its first turn. */
      problem: z.string().nullable(),
      output: z.string(),
    }),
  ),
  skipped: z.array(skippedCheckSchema),
  notices: z.array(z.string()),
});
export type BaseReport = z.infer<typeof baseReportSchema>;

export const BASE_REPORT = "base-report.json";
