import { join } from "node:path";
import { z } from "zod";
import { diskFull, freeBytes } from "../adapters/host/disk.js";
import { readJsonIfWhole, toJson } from "../adapters/host/files.js";
import type { Home } from "../adapters/host/home.js";
import { withLock } from "../adapters/host/lock.js";
import { replaceFile } from "../adapters/host/replace-file.js";

const processSchema = z.object({ pid: z.int(), started: z.string() });

const recordSchema = z.object({
  port: z.int(),
  uiPort: z.int(),
  server: processSchema.optional(),
  worker: processSchema
    .extend({ build: z.object({ version: z.string(), builtAt: z.number() }), node: z.string(), entry: z.string() })
    .optional(),
});

/** The embedded service as it was last started. After `stop` only the ports are left, for the next start to reuse. */
export type ServiceRecord = z.infer<typeof recordSchema>;

export function readRecord(home: Home): Promise<ServiceRecord | undefined> {
  return readJsonIfWhole(join(home.service, "service.json"), recordSchema);
}

export function writeRecord(home: Home, record: ServiceRecord): Promise<void> {
  return replaceFile(join(home.service, "service.json"), toJson(record));
}

/** Commands running at once start and stop the service one at a time. */
export async function underLock<T>(home: Home, work: () => Promise<T>): Promise<T> {
  await home.create();
  // The lock would be tried again and again.
  if ((await freeBytes(home.service)) === 0) throw diskFull(home.service);
  return withLock(join(home.service, "lock"), work);
}
