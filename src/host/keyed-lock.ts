import { Mutex } from "async-mutex";
import { getCancellationSignal } from "./cancellation.js";

/** One mutex per key, within this process. A cancelled step stops waiting for the mutex. */
export class KeyedLock {
  private readonly held = new Map<string, Mutex>();

  hold<T>(key: string, work: () => Promise<T>): Promise<T> {
    const mutex = this.held.get(key) ?? new Mutex();
    this.held.set(key, mutex);
    const signal = mutex.isLocked() ? getCancellationSignal() : undefined;
    return new Promise((resolve, reject) => {
      const giveUp = () => reject(signal?.reason);
      signal?.addEventListener("abort", giveUp);
      mutex
        .runExclusive(() => {
          signal?.removeEventListener("abort", giveUp);
          signal?.throwIfAborted();
          return work();
        })
        .then(resolve, reject)
        .finally(() => {
          if (!mutex.isLocked() && this.held.get(key) === mutex) this.held.delete(key);
        });
    });
  }
}
