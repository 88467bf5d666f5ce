import { z } from "zod";
import { capsInForceSchema } from "./config.js";

/** A label vouches for an issue's text as it was, so a change to that is noted. */
const sightingSchema = z.object({ text: z.string(), editedAt: z.string().nullable() });
export type Sighting = z.infer<typeof sightingSchema>;

/** What the daemon keeps from one start to the next. A story that is told to go on reads its caps here. */
export const memorySchema = z.object({
  format: z.literal(1).default(1),
  caps: z.record(z.string(), capsInForceSchema).default({}),
  /** Open PRs that no story of this host accounts for. */
  foreign: z.array(z.object({ project: z.string(), use: z.enum(["run", "pr", "escalated pr"]) })).default([]),
  /** The question that `on_needs_human` was last run for, by task. */
  notified: z.record(z.string(), z.string()).default({}),
  sightings: z.record(z.string(), z.record(z.string(), sightingSchema)).default({}),
});
export type Memory = z.infer<typeof memorySchema>;
