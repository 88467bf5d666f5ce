const TICK_MS = 100;
/** The most time that one tick can add, however late it is. */
const LONGEST_TICK_MS = 1000;
/** A tick this late means that the host was asleep. */
const SLEEP_MS = 3000;

/**
 * Counts the time during which the host was awake. Timers cannot do that, because on macOS they keep running during
 * sleep.
 */
export class AwakeClock {
  /** When the host last woke, in this clock's seconds. */
  wokeAt: number | undefined;
  private counted = 0;
  private last = Date.now();
  private readonly timers = [setInterval(() => this.seconds, TICK_MS).unref()];

  get seconds(): number {
    const now = Date.now();
    const gap = Math.max(0, now - this.last);
    this.last = now;
    this.counted += Math.min(gap, LONGEST_TICK_MS) / 1000;
    if (gap > SLEEP_MS) this.wokeAt = this.counted;
    return this.counted;
  }

  /** Calls `probe` on every tick, and resolves with the first value that is not undefined. */
  until<T>(probe: (seconds: number) => T | undefined): Promise<T> {
    return new Promise((resolve) => {
      const timer = setInterval(() => {
        const value = probe(this.seconds);
        if (value === undefined) return;
        clearInterval(timer);
        resolve(value);
      }, TICK_MS);
      this.timers.push(timer);
    });
  }

  /** After this, pending `until` calls never resolve. */
  stop(): void {
    for (const timer of this.timers) clearInterval(timer);
  }
}
