import { join } from "node:path";
import { z } from "zod";
import { buildDiskFullError, readFreeBytes } from "../host/disk.js";
import { readJsonIfWhole, toJson } from "../host/files.js";
import type { Home } from "../host/home.js";
import { withLock } from "../host/lock.js";
import { replaceFile } from "../host/replace-file.js";

const processSchema = z.object({ pid: z.int(), started: z.string() });

const recordSchema = z.object({
  port: z.int(),
  uiPort: z.int(),
  watchdog: processSchema
    .extend({ build: z.object({ version: z.string(), builtAt: z.number() }), node: z.string(), entry: z.string() })
    .optional(),
  server: processSchema.optional(),
  worker: processSchema.optional(),
  /** Processes that an earlier watchdog, or version 0.1.0, may have left running. */
  leftovers: z.array(processSchema).optional(),
  /** How many times in a row the server has failed to start, and its last message. */
  failure: z.object({ count: z.int(), message: z.string() }).optional(),
  /** How many times in a row the worker has exited soon after starting. */
  workerFailures: z.int().optional(),
  /** When a damaged database was last set aside, in epoch milliseconds. */
  damagedAt: z.number().optional(),
});

/** The embedded service as it was last started. After `stop` only the ports are left, for the next start to reuse. */
export type ServiceRecord = z.infer<typeof recordSchema>;

/**
 * The signal that makes a watchdog stop the whole service. After any other signal, its worker starts a new watchdog.
 */
export const STOP_SIGNAL = "SIGUSR2";

export function getRecordFile(home: Home): string {
  return join(home.service, "service.json");
}

export function readRecord(home: Home): Promise<ServiceRecord | undefined> {
  return readJsonIfWhole(getRecordFile(home), recordSchema);
}

/** While a watchdog is running, only the watchdog may call this. */
export function writeRecord(home: Home, record: ServiceRecord): Promise<void> {
  return replaceFile(getRecordFile(home), toJson(record));
}

/** Ensures that concurrent commands start and stop the service one at a time. */
export async function withServiceLock<T>(home: Home, work: () => Promise<T>): Promise<T> {
  await home.create();
  // On a full disk, taking the lock would be retried until it timed out.
  if ((await readFreeBytes(home.service)) === 0) throw buildDiskFullError(home.service);
  return withLock(join(home.service, "lock"), work);
}
