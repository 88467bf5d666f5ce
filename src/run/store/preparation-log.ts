import { appendFile, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { unlessMissing } from "../../host/files.js";
import { oneLine } from "../../lib/text.js";
import type { RunDir } from "./run-dir.js";

// What is being done for a story before it has a run, for the command that waits. Each line starts with its time.

const logPath = (taskPath: string) => join(taskPath, "preparing.log");

export async function clearProgress(taskPath: string): Promise<void> {
  await rm(logPath(taskPath), { force: true });
}

export async function reportProgress({ taskPath }: RunDir, line: string): Promise<void> {
  await appendFile(logPath(taskPath), `${new Date().toISOString()} ${oneLine(line)}\n`);
}

/** Gives each line once, from the time `since` on. */
export class ProgressReader {
  private readonly given = new Set<string>();

  constructor(private readonly since: string) {}

  async read(taskPath: string): Promise<string[]> {
    const lines = ((await unlessMissing(readFile(logPath(taskPath), "utf8"))) ?? "").split("\n").slice(0, -1);
    const fresh = lines.filter((line) => line >= this.since && !this.given.has(line));
    for (const line of fresh) this.given.add(line);
    return fresh.map((line) => line.slice(line.indexOf(" ") + 1));
  }
}
