/** A cache that forgets whatever has gone longest without use. */
export class RecentlyUsed<T> {
  private readonly values = new Map<string, T>();

  constructor(private readonly limit: number) {}

  get(key: string, make: () => T): T {
    const value = this.values.get(key) ?? make();
    this.values.delete(key);
    this.values.set(key, value);
    for (const oldest of this.values.keys()) if (this.values.size > this.limit) this.values.delete(oldest);
    return value;
  }

  forget(key: string): void {
    this.values.delete(key);
  }
}
