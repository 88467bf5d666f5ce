import { z } from "zod";
import { layerSchema } from "../../config/rules/layer.js";

export const MAX_STORIES = 500;
export const MAX_README_BYTES = 64 * 1024;

const epicStorySchema = z.object({
  taskId: z.string(),
  taskDir: z.string(),
  file: z.string(),
  title: z.string(),
  /** The task ids of the stories that it depends on. */
  dependsOn: z.array(z.string()),
  /** The run that was made from an earlier text of its file. */
  editedSince: z.string().nullable(),
});
export type EpicStory = z.infer<typeof epicStorySchema>;

/** An epic's folder as it was last run. Only commands write it. */
export const epicSchema = z.object({
  format: z.literal(1),
  id: z.string(),
  title: z.string(),
  folder: z.string(),
  repo: z.string(),
  readme: z.string(),
  /** Each comes after those that it depends on. */
  stories: z.array(epicStorySchema),
  /** The flags and the host's settings. */
  layers: z.array(layerSchema),
  maxCostUsd: z.number().nullable(),
  /** How many stories may be at work at once. */
  concurrency: z.int(),
  updatedAt: z.string(),
});
export type Epic = z.infer<typeof epicSchema>;

/** A command that the epic has for one of its stories. It is due until the story's position has changed. */
const orderSchema = z.object({
  position: z.string(),
  name: z.enum(["pause", "resume", "deliver"]),
  argument: z.record(z.string(), z.unknown()),
});
export type Order = z.infer<typeof orderSchema>;

/** The checks on all the stories merged together. `merged` means that the trunk has them all already. */
const gateSchema = z.object({
  /** Identifies the runs that it is about. */
  key: z.string(),
  status: z.enum(["running", "green", "no_checks", "merged", "red", "conflict", "errored"]),
  message: z.string(),
  runId: z.string().nullable(),
  commit: z.string().nullable(),
});
export type EpicGate = z.infer<typeof gateSchema>;

export function hasPassed({ status }: Pick<EpicGate, "status">): boolean {
  return status === "green" || status === "no_checks" || status === "merged";
}

/** What has been done to an epic. Only its workflow writes it. Its stories' states are in their run directories. */
export const epicStateSchema = z.object({
  format: z.literal(1).default(1),
  hold: z.enum(["paused", "cancelled"]).nullable().default(null),
  /** The stories that the hold has stopped. Lifting it leaves alone any that were stopped one by one. */
  halted: z.array(z.string()).default([]),
  /** How many commands there have been, and the id of the last. */
  commands: z.int().default(0),
  commandId: z.string().default(""),
  orders: z.record(z.string(), orderSchema).default({}),
  gate: gateSchema.nullable().default(null),
});
export type EpicState = z.infer<typeof epicStateSchema>;
