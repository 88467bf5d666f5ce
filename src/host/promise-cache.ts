import { LRUCache } from "lru-cache";

/** Keeps the most recently used results. Callers that ask for the same key at once share one read. */
export class PromiseCache<T extends object | string> {
  private readonly cache: LRUCache<string, T, () => Promise<T>>;

  constructor(max: number) {
    this.cache = new LRUCache<string, T, () => Promise<T>>({
      max,
      fetchMethod: (_key, _stale, { context: read }) => read(),
      // Callers may still be waiting for a read whose entry has been evicted.
      ignoreFetchAbort: true,
    });
  }

  get(key: string, read: () => Promise<T>): Promise<T> {
    return this.cache.forceFetch(key, { context: read });
  }
}
