import { randomBytes } from "node:crypto";
import { rm, statfs, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { DISK_FULL, getErrorMessage, InputError } from "../lib/errors.js";
import { exists } from "./files.js";

const MB = 1024 * 1024;
/** With less free space than this, an agent's edits or a check's output files are likely to be truncated. */
export const ROOM_TO_WORK = 16 * MB;
/** Enough space to write a stopped run's reports, and for Temporal to record the stop. */
const RESERVE_BYTES = 4 * MB;

export async function readFreeBytes(path: string): Promise<number> {
  const { bavail, bfree, blocks, bsize } = await statfs(path);
  // Some network and FUSE file systems report no size at all.
  return blocks === 0 ? Infinity : (process.getuid?.() === 0 ? bfree : bavail) * bsize;
}

export async function isShortOfRoom(path: string): Promise<boolean> {
  return (await readFreeBytes(path)) < ROOM_TO_WORK;
}

export function isDiskFull(error: unknown): boolean {
  return DISK_FULL.test(getErrorMessage(error));
}

export function buildDiskFullError(path: string): InputError {
  return new InputError(
    `The disk is full, or has under ${ROOM_TO_WORK / MB} MB free, at ${path}. No finished work is lost. ` +
      'Free some space ("story-develop prune" deletes finished runs). The run can then go on from here.',
  );
}

/**
 * Throws if the disk is nearly full. Otherwise it creates a reserve file, which can be deleted later to stop cleanly.
 */
export async function requireRoom(folder: string): Promise<void> {
  if (await isShortOfRoom(folder)) throw buildDiskFullError(folder);
  const reserve = join(folder, "reserve");
  // Random bytes take up their full size even on a file system that compresses.
  if (!(await exists(reserve))) await writeFile(reserve, randomBytes(RESERVE_BYTES));
}

export function releaseReserve(folder: string): Promise<void> {
  return rm(join(folder, "reserve"), { force: true });
}
