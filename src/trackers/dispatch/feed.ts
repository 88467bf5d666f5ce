import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { getRateLimitWait } from "../../forges/http.js";
import { getErrorMessage } from "../../lib/errors.js";
import type { Offer, Queue } from "../tracker.js";

/** How long a pass waits for one queue before it goes on with the others. */
const MAX_WAIT_MS = 2000;

/** Polls a queue in such a way that a slow or failing one does not delay the others. */
export class Feed {
  private polling: Promise<Offer[]> | undefined;
  private nextPollAt = 0;
  private last: Offer[] = [];
  private lastError: string | undefined;

  constructor(
    readonly queue: Queue,
    /** The minimum time between two polls. */
    private readonly intervalMs: number,
    private readonly context: { log: Logger; wake(): void },
  ) {}

  /**
   * Returns the previous offers if it is too soon to poll again. If the queue is slow, it returns none and wakes the
   * daemon when the answer arrives.
   */
  async offers(): Promise<Offer[]> {
    const { wake } = this.context;
    if (!this.polling && Date.now() < this.nextPollAt) return this.last;
    this.polling ??= this.poll();
    const { polling } = this;
    const offers = await Promise.race([polling, sleep(MAX_WAIT_MS, undefined, { ref: false })]);
    if (offers) this.polling = undefined;
    else void polling.then(() => wake());
    return offers ?? [];
  }

  private async poll(): Promise<Offer[]> {
    const { log } = this.context;
    const tracker = this.queue.name;
    try {
      this.last = await this.queue.offers();
      if (this.lastError) log.info({ event: "tracker_up", tracker }, `${tracker} answers again`);
      this.lastError = undefined;
      this.nextPollAt = Date.now() + this.intervalMs;
      return this.last;
    } catch (error) {
      const cause = getErrorMessage(error);
      if (cause !== this.lastError)
        log.warn({ event: "tracker_down", tracker, cause }, `${tracker} cannot be read, and is waited for`);
      this.lastError = cause;
      this.last = [];
      this.nextPollAt = Date.now() + (getRateLimitWait(error) ?? this.intervalMs);
      return [];
    }
  }
}
