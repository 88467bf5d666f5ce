import { Mutex } from "async-mutex";

/** One mutex for each key, within this process. */
export class KeyedLock {
  private readonly held = new Map<string, Mutex>();

  async hold<T>(key: string, work: () => Promise<T>): Promise<T> {
    const mutex = this.held.get(key) ?? new Mutex();
    this.held.set(key, mutex);
    try {
      return await mutex.runExclusive(work);
    } finally {
      if (!mutex.isLocked() && this.held.get(key) === mutex) this.held.delete(key);
    }
  }
}
