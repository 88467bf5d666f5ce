import { statSync } from "node:fs";
import { open } from "node:fs/promises";
import { check, lock } from "proper-lockfile";
import { whileHolding } from "./held-locks.js";

/** A lock goes stale this long after its process is killed or suspended. */
const STALE_MS = 5000;

export interface Lock {
  path: string;
  /** False once another process has taken over the lock as stale. */
  isHeld(): boolean;
  release(): Promise<void>;
}

/** Takes a lock that is shared between processes. Throws ELOCKED after `waitMs`. */
export async function takeLock(path: string, waitMs: number): Promise<Lock> {
  let isCompromised = false;
  const release = await lock(path, {
    lockfilePath: path,
    realpath: false,
    stale: STALE_MS,
    retries: { retries: waitMs / 100, minTimeout: 100, factor: 1 },
    onCompromised() {
      isCompromised = true;
    },
  });
  // The library notices a lost lock only at its next refresh, and a process that has just woken could write before
  // then. So we also compare inodes. Keeping the folder open stops its inode from being reused for the next holder's
  // lock.
  const folder = await open(path);
  const { ino } = await folder.stat({ bigint: true });
  const isHeld = () => !isCompromised && statSync(path, { bigint: true, throwIfNoEntry: false })?.ino === ino;
  return {
    path,
    isHeld,
    async release() {
      if (isHeld()) await release().catch(() => {});
      await folder.close();
    },
  };
}

/** Runs `work` under a lock. If the lock is lost meanwhile, the next attempt of `work` to write a file throws. */
export async function withLock<T>(path: string, work: () => Promise<T>, waitMs = 150_000): Promise<T> {
  const taken = await takeLock(path, waitMs);
  try {
    return await whileHolding(taken, work);
  } finally {
    await taken.release();
  }
}

export function isLocked(path: string): Promise<boolean> {
  return check(path, { lockfilePath: path, realpath: false, stale: STALE_MS });
}
