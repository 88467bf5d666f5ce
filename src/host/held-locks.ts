import { AsyncLocalStorage } from "node:async_hooks";

interface HeldLock {
  path: string;
  isHeld(): boolean;
}

const current = new AsyncLocalStorage<{ lock: HeldLock; isReleased: boolean }[]>();

export async function whileHolding<T>(lock: HeldLock, work: () => Promise<T>): Promise<T> {
  const held = { lock, isReleased: false };
  try {
    return await current.run([...(current.getStore() ?? []), held], work);
  } finally {
    held.isReleased = true;
  }
}

/** Throws if the current work has lost one of its locks, so that it cannot overwrite what the next holder wrote. */
export function requireLocksHeld(): void {
  const lost = current.getStore()?.find(({ lock, isReleased }) => !isReleased && !lock.isHeld());
  if (lost) throw new Error(`Another process has taken the lock ${lost.lock.path}, so nothing was written. Try again.`);
}
