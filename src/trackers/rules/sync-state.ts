import { z } from "zod";
import { DECISIONS } from "../../run/rules/endings.js";
import { trackerRefSchema } from "./ref.js";

/** `queued`: it has been told to go on, and waits for the daemon to admit it. `done`: merged, or accepted as it is. */
const STATES = ["preparing", "working", "delivering", "stopped", "queued", "delivered", "done", "abandoned"] as const;

/** What a person is being asked about a story. */
const questionSchema = z.object({
  /** The same for as long as it is the same question, and never again. */
  key: z.string(),
  reason: z.string(),
  summary: z.string(),
  /** What a bare go-ahead does: one of a run's decisions, a new start, a new budget for the watcher, or the story's end. */
  retry: z.enum(["resume", "redevelop", "deliver", "start", "watch", "accept"]),
  /** Commands that answer it. */
  actions: z.array(z.string()),
});
export type Question = z.infer<typeof questionSchema>;

const commandSchema = z.object({ name: z.enum(DECISIONS), argument: z.record(z.string(), z.unknown()) });
export type PendingCommand = z.infer<typeof commandSchema>;

/** What is kept of a story while a tracker has to be told about it. It is deleted when the story is over. */
export const syncStateSchema = z.object({
  format: z.literal(1),
  taskId: z.string(),
  taskDir: z.string(),
  tracker: trackerRefSchema,
  repo: z.string(),
  project: z.string(),
  title: z.string(),
  /** The daemon's route. Null for a story that was started by hand, which no cap holds back. */
  route: z.string().nullable(),
  state: z.enum(STATES).default("preparing"),
  runId: z.string().nullable().default(null),
  /** Runs that gave way to another, perhaps before the tracker had heard how they ended. */
  superseded: z.array(z.string()).default([]),
  /** It was found ready, so whatever an earlier run stopped for has been answered. */
  fresh: z.boolean().default(false),
  /** Sent again until the run has taken it. */
  pending: commandSchema.nullable().default(null),
  /** Why its run is being ended. */
  halt: z.string().nullable().default(null),
  /** How the operator ended it, where no run can record that. */
  ended: z.enum(["done", "abandoned"]).nullable().default(null),
  pr: z
    .object({ url: z.string(), state: z.enum(["open", "merged", "closed", "gone"]) })
    .nullable()
    .default(null),
  /** What the tracker was last told: a digest of it all, the stop that it was at, and its question. */
  shown: z.string().nullable().default(null),
  shownAt: z.string().nullable().default(null),
  question: questionSchema.nullable().default(null),
  gates: z
    .object({ human: z.string().nullable(), pr: z.string().nullable(), retired: z.array(z.string()) })
    .default({ human: null, pr: null, retired: [] }),
  /** The last of an issue's comments that has been dealt with, and why its command was not followed. */
  heard: z.int().default(0),
  notice: z.string().nullable().default(null),
  /** Of a lab issue: the receipt of the claim, and whether the work that it is for has been set going. */
  claim: z.object({ receipt: z.int(), begun: z.boolean() }).nullable().default(null),
  /** The last stop that its thread was told of, when, and under which receipt. */
  told: z.object({ point: z.string(), at: z.number(), receipt: z.int() }).nullable().default(null),
  /** What keeps it from going on, such as a tracker that does not answer. */
  trouble: z.string().nullable().default(null),
});
export type SyncState = z.infer<typeof syncStateSchema>;

export function newSyncState(about: Omit<z.input<typeof syncStateSchema>, "format">): SyncState {
  return syncStateSchema.parse({ format: 1, ...about });
}

/** Why a tracker's story has no run. One that is `passing` is tried again by itself. */
export const refusalSchema = z.object({
  message: z.string(),
  at: z.string(),
  passing: z.boolean(),
  tries: z.int().optional(),
});
export type StoredRefusal = z.infer<typeof refusalSchema>;
