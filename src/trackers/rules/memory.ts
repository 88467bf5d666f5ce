import { z } from "zod";
import { capsInForceSchema } from "./config.js";
import { sightingSchema } from "./sightings.js";

/** What the daemon keeps across restarts. Only the daemon writes it. */
export const memorySchema = z.object({
  format: z.literal(1).default(1),
  caps: z.record(z.string(), capsInForceSchema).default({}),
  /** Open PRs that belong to none of this host's stories. */
  foreign: z.array(z.object({ project: z.string(), use: z.enum(["run", "pr", "escalated pr"]) })).default([]),
  /** The question that `on_needs_human` was last run for, by task. */
  notified: z.record(z.string(), z.string()).default({}),
  sightings: z.record(z.string(), z.record(z.string(), sightingSchema)).default({}),
});
export type Memory = z.infer<typeof memorySchema>;
