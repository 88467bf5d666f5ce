import { lock } from "proper-lockfile";

/** The lock of a killed process goes stale after this long. */
const STALE_MS = 5000;

/** Takes a lock among processes, and gives the function that releases it. Throws ELOCKED after `waitMs`. */
export async function takeLock(path: string, waitMs: number): Promise<() => Promise<void>> {
  const retries = { retries: waitMs / 100, minTimeout: 100, factor: 1 };
  const release = await lock(path, {
    lockfilePath: path,
    realpath: false,
    stale: STALE_MS,
    retries,
    onCompromised: () => {},
  });
  return () => release().catch(() => {});
}

export async function withLock<T>(path: string, work: () => Promise<T>): Promise<T> {
  const release = await takeLock(path, 150_000);
  try {
    return await work();
  } finally {
    await release();
  }
}
