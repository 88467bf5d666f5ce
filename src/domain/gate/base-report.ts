import { z } from "zod";
import { CHECK_OUTCOMES } from "./checks.js";

/** How a project's checks fare on its base commit. It holds their output, so it is kept in a file. */
export const baseReportSchema = z.object({
  checks: z.array(
    z.object({
      name: z.string(),
      required: z.boolean(),
      outcome: z.enum(CHECK_OUTCOMES),
      commands: z.string(),
      tail: z.string(),
    }),
  ),
  notices: z.array(z.string()),
});
export type BaseReport = z.infer<typeof baseReportSchema>;

export const BASE_REPORT = "base-report.json";
