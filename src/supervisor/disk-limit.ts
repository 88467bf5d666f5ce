import { lstat, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { ROOM_TO_WORK, readFreeBytes } from "../host/disk.js";

const MB = 1024 * 1024;
const POLL_MS = 200;
const FULL_MS = 10_000;
const LARGE_BYTES = 5 * MB;
const BLOCK_BYTES = 512;

interface WrittenFile {
  path: string;
  bytes: number;
  isNew: boolean;
}

/**
 * Limits how much one sandbox writes to the folders that it shares with the host. Neither kind of sandbox has a disk
 * quota.
 */
export class DiskLimit {
  private isExceeded = false;
  private isClosed = false;

  private constructor(
    private readonly folders: readonly string[],
    private readonly limitBytes: number,
    private readonly freeAtStart: number,
    private readonly startedAt = Date.now(),
  ) {}

  /** The limit is capped at half of the free space, which leaves the other half for other runs. */
  static async start(folders: readonly string[], limitMb: number): Promise<DiskLimit> {
    const free = await getLeastFreeBytes(folders);
    return new DiskLimit(folders, Math.min(limitMb * MB, Math.max(free / 2, ROOM_TO_WORK)), free);
  }

  /** Resolves with a description once the sandbox has written more than its limit. */
  async exceeded(): Promise<string> {
    // Walking the folders is slow, so it is done only when free space has dropped enough for the limit to be near.
    let room = this.limitBytes;
    let lastHadRoom = Date.now();
    let mostFree = this.freeAtStart;
    for (;;) {
      await sleep(POLL_MS, undefined, { ref: false });
      if (this.isClosed) return new Promise(() => {});
      const free = await getLeastFreeBytes(this.folders);
      // The walk misses a file that has been deleted and is still open. Ending the sandbox frees that too.
      if (free >= ROOM_TO_WORK) lastHadRoom = Date.now();
      if (Date.now() - lastHadRoom > FULL_MS) return "the disk is full";
      mostFree = Math.max(mostFree, free);
      if (!(mostFree - free >= Math.max(room / 2, this.limitBytes / 20))) continue;
      room = this.limitBytes - sumBytes(await this.listWrittenFiles());
      mostFree = free;
      this.isExceeded = room < 0;
      if (this.isExceeded)
        return `it wrote more than ${Math.round(this.limitBytes / MB)} MB to disk (develop_disk_limit_mb, or half of what was free)`;
    }
  }

  /**
   * Stops watching. If the sandbox exceeded its limit, deletes the large files that it created. Its edits and its
   * session are kept.
   */
  async close(): Promise<void> {
    this.isClosed = true;
    if (!this.isExceeded) return;
    // This is loaded late so that a supervisor starts quickly.
    const { ENGINES } = await import("../engines/index.js");
    const folders = Object.values(ENGINES).map(({ transcriptFolder }) => transcriptFolder.replaceAll(".", "\\."));
    const transcript = new RegExp(`/agents/[^/]+/(?:${folders.join("|")})/`);
    for (const { path, bytes, isNew } of await this.listWrittenFiles())
      if (isNew && bytes >= LARGE_BYTES && !transcript.test(path)) await rm(path, { force: true }).catch(() => {});
  }

  /** Lists the files that have changed since the start. It does not follow links. */
  private async listWrittenFiles(): Promise<WrittenFile[]> {
    const files: WrittenFile[] = [];
    const folders = [...this.folders];
    for (const folder of folders) {
      const paths = (await readdir(folder).catch(() => [])).map((name) => join(folder, name));
      for (const path of paths) {
        const found = await lstat(path).catch(() => undefined);
        if (found?.isDirectory()) folders.push(path);
        else if (found && found.ctimeMs >= this.startedAt) {
          const isNew = (found.birthtimeMs || found.mtimeMs) >= this.startedAt;
          files.push({ path, bytes: found.blocks * BLOCK_BYTES, isNew });
        }
      }
    }
    return files;
  }
}

async function getLeastFreeBytes(folders: readonly string[]): Promise<number> {
  return Math.min(...(await Promise.all(folders.map((folder) => readFreeBytes(folder).catch(() => Infinity)))));
}

function sumBytes(files: readonly WrittenFile[]): number {
  return files.reduce((sum, { bytes }) => sum + bytes, 0);
}
