import { appendFileSync, closeSync, fstatSync, mkdirSync, openSync, readdirSync, readSync } from "node:fs";
import { dirname, join } from "node:path";
import { getErrorCode } from "../lib/errors.js";
import { tryParseJson } from "../lib/mapping.js";
import { type UsageRecord, usageRecordSchema } from "./usage.js";

// These calls are synchronous, so that a request is on disk before its answer reaches the agent.

/** A file with one usage record per line, to which any number of brokers append. */
export class UsageFile {
  private readonly byId = new Map<string, UsageRecord>();
  private bytesRead = 0;

  constructor(private readonly path: string) {}

  append(record: UsageRecord): void {
    mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
    // The leading line break ends any line that was cut short by a full disk.
    appendFileSync(this.path, `\n${JSON.stringify(record)}\n`, { flush: record.finished });
  }

  /** Returns the latest record of each request. It reads only what has been appended since the last call. */
  read(): UsageRecord[] {
    const appended = readFrom(this.path, this.bytesRead);
    const wholeLines = appended.subarray(0, appended.lastIndexOf("\n") + 1);
    this.bytesRead += wholeLines.length;
    for (const line of wholeLines.toString().split("\n")) {
      const record = line && usageRecordSchema.safeParse(tryParseJson(line)).data;
      if (record) this.byId.set(record.id, record);
    }
    return [...this.byId.values()];
  }
}

/** Every model request that a host has made, in one file per day. It is kept after the runs are deleted. */
export class HostLedger {
  private days = new Map<string, UsageFile>();

  constructor(private readonly folder: string) {}

  append(record: UsageRecord): void {
    new UsageFile(join(this.folder, getDayFileName(record.at))).append(record);
  }

  /** Returns the requests that began at or after a time, given in epoch milliseconds. */
  readSince(since: number): UsageRecord[] {
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    const from = new Date(since).toISOString();
    const names = readdirSync(this.folder).filter((name) => name.endsWith(".jsonl") && name >= getDayFileName(from));
    this.days = new Map(names.map((name) => [name, this.days.get(name) ?? new UsageFile(join(this.folder, name))]));
    return [...this.days.values()].flatMap((day) => day.read()).filter(({ at }) => at >= from);
  }
}

function getDayFileName(time: string): string {
  return `${time.slice(0, "YYYY-MM-DD".length)}.jsonl`;
}

function readFrom(path: string, offset: number): Buffer {
  let file: number;
  try {
    file = openSync(path, "r");
  } catch (error) {
    if (getErrorCode(error) === "ENOENT") return Buffer.alloc(0);
    throw error;
  }
  try {
    const bytes = Buffer.alloc(Math.max(0, fstatSync(file).size - offset));
    return bytes.subarray(0, readSync(file, bytes, 0, bytes.length, offset));
  } finally {
    closeSync(file);
  }
}
