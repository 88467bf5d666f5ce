import { z } from "zod";
import { layerSchema } from "../../config/rules/layer.js";
import { storySchema } from "../../run/rules/story.js";
import { SOURCES } from "./job.js";

/** lithos-loom's states, by precedence, and then the ways in which watching ends. */
const WATCH_STATES = [
  "needs_human",
  "resolving_conflict",
  "reconciling",
  "gate_failed",
  "behind",
  "awaiting_review",
  "ready_to_merge",
  "merged",
  "closed",
  "stopped",
] as const;

/** A job that the watcher has decided to run. */
const dispatchSchema = z.object({
  kind: z.enum(["converge", "merge-gate"]),
  source: z.enum(SOURCES),
  push: z.boolean(),
  head: z.string(),
  base: z.string(),
  ask: z.string(),
});
export type Dispatch = z.infer<typeof dispatchSchema>;

/** What the checks made of a head merged with a base. */
const gateSchema = z
  .object({ head: z.string(), base: z.string(), status: z.string(), behind: z.boolean(), mayPush: z.boolean() })
  .nullable();

/** Which PR is to be watched, and under which settings. Whoever asks for the watch writes it. */
export const watchRequestSchema = z.object({
  repo: z.string(),
  number: z.int(),
  url: z.string(),
  layers: z.array(layerSchema),
  story: storySchema.nullable(),
  /** Known at the start for a PR that a story has just delivered. */
  gate: gateSchema,
});
export type WatchRequest = z.infer<typeof watchRequestSchema>;

/** What the watcher's workflow knows. Only that workflow changes it. */
export const watchStateSchema = z.object({
  url: z.string(),
  state: z.enum(WATCH_STATES),
  detail: z.string(),
  /** The head as last seen or pushed. Any other head is a person's push. */
  head: z.string().nullable(),
  gate: gateSchema,
  /** Paid runs since a person last pushed or resumed. */
  spent: z.int(),
  /** Whether a run that changed nothing has been left out of `spent`. That is done once. */
  forgiven: z.boolean(),
  /** Jobs in a row that came to nothing for a reason outside the work, and when to try again. */
  setbacks: z.object({ converge: z.int(), "merge-gate": z.int() }),
  retryAt: z.number(),
  needsHuman: z.object({ reason: z.string(), detail: z.string(), id: z.string() }).nullable(),
  /** Saved before the job starts, so that a lost database cannot spend the budget twice. */
  running: dispatchSchema.nullable(),
  dispatches: z.int(),
  resumes: z.int().default(0),
});
export type WatchState = z.infer<typeof watchStateSchema>;

/** The copy of a watcher that its workflow saves, for commands to read and to recover from. */
export const watchSchema = z.object({ format: z.literal(1), ...watchRequestSchema.shape, ...watchStateSchema.shape });
export type Watch = z.infer<typeof watchSchema>;

export function isOver(state: WatchState["state"]): boolean {
  return state === "merged" || state === "closed" || state === "stopped";
}
