import { z } from "zod";
import { DECISIONS } from "../../run/rules/endings.js";
import { trackerRefSchema } from "./definitions.js";

/**
 * A `queued` story has been answered and waits for the daemon to give it a slot. A `done` one is merged or accepted.
 */
const STATES = ["preparing", "working", "delivering", "stopped", "queued", "delivered", "done", "abandoned"] as const;

/** What a person is being asked about a story. */
const questionSchema = z.object({
  /** Identifies the question. It stays the same while the question is open, and is never reused. */
  key: z.string(),
  reason: z.string(),
  summary: z.string(),
  /**
   * What an answer without a verb, such as completing a gate, does. It is one of a run's decisions, a new start, a new
   * budget for the watcher, or accepting the story as it is.
   */
  retry: z.enum(["resume", "redevelop", "deliver", "start", "watch", "accept"]),
  /** Commands that answer it. */
  actions: z.array(z.string()),
  /** The operator paused or cancelled the run, so nobody is notified. */
  isExpected: z.boolean().optional(),
});
export type Question = z.infer<typeof questionSchema>;

const commandSchema = z.object({ name: z.enum(DECISIONS), argument: z.record(z.string(), z.unknown()) });
export type PendingCommand = z.infer<typeof commandSchema>;

/** The state of a story's sync with its tracker. It is deleted when the story is over. */
export const syncStateSchema = z.object({
  format: z.literal(1),
  taskId: z.string(),
  taskDir: z.string(),
  tracker: trackerRefSchema,
  repo: z.string(),
  project: z.string(),
  title: z.string(),
  /** The daemon's route. Null for a story that was started by hand, to which the caps do not apply. */
  route: z.string().nullable(),
  state: z.enum(STATES).default("preparing"),
  runId: z.string().nullable().default(null),
  /** The ids of runs that were replaced, and whose results may not have been reported to the tracker yet. */
  superseded: z.array(z.string()).default([]),
  /** The daemon has just found the story ready and given it a slot. That also answers any stop of an earlier run. */
  fresh: z.boolean().default(false),
  /** A command that is sent at every poll until the run has applied it. */
  pending: commandSchema.nullable().default(null),
  /** Why the sync is cancelling the story's run. Null unless it is. */
  halt: z.string().nullable().default(null),
  /** How the operator ended the story, when there is no waiting run to record that. */
  ended: z.enum(["done", "abandoned"]).nullable().default(null),
  pr: z
    .object({ url: z.string(), state: z.enum(["open", "merged", "closed", "gone"]) })
    .nullable()
    .default(null),
  /** A digest of the status that was last written to the tracker. */
  shown: z.string().nullable().default(null),
  /** The run's position at that time, from `describePosition`. */
  shownAt: z.string().nullable().default(null),
  /** The question that the tracker shows. */
  question: questionSchema.nullable().default(null),
  gates: z
    .object({ human: z.string().nullable(), pr: z.string().nullable(), retired: z.array(z.string()) })
    .default({ human: null, pr: null, retired: [] }),
  /** The id or the time of the last issue comment that has been handled. Only later ones are read as commands. */
  heard: z.int().default(0),
  /** Why the last answer was not followed. */
  notice: z.string().nullable().default(null),
  /** For a lab issue: the id of our `[CLAIM]` comment, and whether the run has been started under that claim. */
  claim: z.object({ receipt: z.int(), begun: z.boolean() }).nullable().default(null),
  /** For a lab issue: the run's position when our last claim ended, the time, and the id of that claim's comment. */
  told: z.object({ point: z.string(), at: z.number(), receipt: z.int() }).nullable().default(null),
  /** The id of a question from the PR's watcher that has been answered. It is sent again until the watcher goes on. */
  pendingGoAhead: z.string().nullable().default(null),
  /** Set when a queued story could not use the slot that it was given. It gets no other before this time. */
  restsUntil: z.number().default(0),
  /** The error that blocks the sync, such as a tracker that does not answer. */
  trouble: z.string().nullable().default(null),
});
export type SyncState = z.infer<typeof syncStateSchema>;

export function newSyncState(about: Omit<z.input<typeof syncStateSchema>, "format">): SyncState {
  return syncStateSchema.parse({ format: 1, ...about });
}

/** Why a run could not be started for a tracker's story. `passing` marks a temporary cause, which is retried. */
export const refusalSchema = z.object({
  message: z.string(),
  at: z.string(),
  passing: z.boolean(),
  tries: z.int().optional(),
});
export type StoredRefusal = z.infer<typeof refusalSchema>;
