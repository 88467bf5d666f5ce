import { appendFile, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { unlessMissing } from "../../host/files.js";
import { toOneLine } from "../../lib/text.js";
import type { RunDir } from "./run-dir.js";

// A log of progress while a run is being prepared, which the waiting command prints. Each line starts with its time.

const getLogPath = (taskPath: string) => join(taskPath, "preparing.log");

export async function clearProgress(taskPath: string): Promise<void> {
  await rm(getLogPath(taskPath), { force: true });
}

export async function reportProgress({ taskPath }: RunDir, line: string): Promise<void> {
  await appendFile(getLogPath(taskPath), `${new Date().toISOString()} ${toOneLine(line)}\n`);
}

/** Returns each line once, skipping those written before `since`. */
export class ProgressReader {
  private readonly seen = new Set<string>();

  constructor(private readonly since: string) {}

  async read(taskPath: string): Promise<string[]> {
    const lines = ((await unlessMissing(readFile(getLogPath(taskPath), "utf8"))) ?? "").split("\n").slice(0, -1);
    const fresh = lines.filter((line) => line >= this.since && !this.seen.has(line));
    for (const line of fresh) this.seen.add(line);
    return fresh.map((line) => line.slice(line.indexOf(" ") + 1));
  }
}
