import { mkdir } from "node:fs/promises";
import { dirname } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { requireLocksHeld } from "./held-locks.js";

/** Replaces a file by temp file, fsync and rename, so that no reader sees half of it. */
export async function replaceFile(path: string, text: string, mode?: number): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  requireLocksHeld();
  await writeFileAtomic(path, text, { mode });
}
