import { join } from "node:path";
import { z } from "zod";
import { diskFull, freeBytes } from "../host/disk.js";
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
  /** What an earlier watchdog, or version 0.1.0, may have left running. */
  leftovers: z.array(processSchema).optional(),
  /** How often in a row the server has not started, and what it last said. */
  failure: z.object({ count: z.int(), message: z.string() }).optional(),
  /** How often in a row the worker has ended soon after its start. */
  workerFailures: z.int().optional(),
  /** When a damaged database was last set aside, in epoch milliseconds. */
  damagedAt: z.number().optional(),
});

/** The embedded service as it was last started. After `stop` only the ports are left, for the next start to reuse. */
export type ServiceRecord = z.infer<typeof recordSchema>;

/** Has a watchdog end the whole service. After any other signal its worker starts another watchdog. */
export const STOP_SIGNAL = "SIGUSR2";

export function recordFile(home: Home): string {
  return join(home.service, "service.json");
}

export function readRecord(home: Home): Promise<ServiceRecord | undefined> {
  return readJsonIfWhole(recordFile(home), recordSchema);
}

/** While there is a watchdog, only it does this. */
export function writeRecord(home: Home, record: ServiceRecord): Promise<void> {
  return replaceFile(recordFile(home), toJson(record));
}

/** Commands running at once start and stop the service one at a time. */
export async function underLock<T>(home: Home, work: () => Promise<T>): Promise<T> {
  await home.create();
  // The lock would be tried again and again.
  if ((await freeBytes(home.service)) === 0) throw diskFull(home.service);
  return withLock(join(home.service, "lock"), work);
}
