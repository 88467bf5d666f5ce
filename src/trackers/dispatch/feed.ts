import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { rateLimitWait } from "../../forges/http.js";
import { getErrorMessage } from "../../lib/errors.js";
import type { Offer, Queue } from "../tracker.js";

/** How long a pass waits for one queue before it goes on with the others. */
const PATIENCE_MS = 2000;

/** Polls a queue in such a way that a slow or failing one does not delay the others. */
export class Feed {
  private asking: Promise<Offer[]> | undefined;
  private askAt = 0;
  private last: Offer[] = [];
  private trouble: string | undefined;

  constructor(
    readonly queue: Queue,
    /** The minimum time between two polls. */
    private readonly restMs: number,
    private readonly context: { log: Logger; wake(): void },
  ) {}

  /**
   * Returns the previous offers if it is too soon to poll again. If the queue is slow, it returns none and wakes the
   * daemon when the answer arrives.
   */
  async offers(): Promise<Offer[]> {
    const { wake } = this.context;
    if (!this.asking && Date.now() < this.askAt) return this.last;
    this.asking ??= this.ask();
    const { asking } = this;
    const offers = await Promise.race([asking, sleep(PATIENCE_MS, undefined, { ref: false })]);
    if (offers) this.asking = undefined;
    else void asking.then(() => wake());
    return offers ?? [];
  }

  private async ask(): Promise<Offer[]> {
    const { log } = this.context;
    const tracker = this.queue.name;
    try {
      this.last = await this.queue.offers();
      if (this.trouble) log.info({ event: "tracker_up", tracker }, `${tracker} answers again`);
      this.trouble = undefined;
      this.askAt = Date.now() + this.restMs;
      return this.last;
    } catch (error) {
      const cause = getErrorMessage(error);
      if (cause !== this.trouble)
        log.warn({ event: "tracker_down", tracker, cause }, `${tracker} cannot be read, and is waited for`);
      this.trouble = cause;
      this.last = [];
      this.askAt = Date.now() + (rateLimitWait(error) ?? this.restMs);
      return [];
    }
  }
}
