import { condition, defineSignal, log, setHandler, uuid4 } from "@temporalio/workflow";
import { MAX_GUIDANCE, SIGNALS, type Signal } from "../../run/rules/endings.js";
import { activitiesOn, getFailureCause } from "../activities.js";
import type { RunCursor, RunRef } from "../contract.js";
import type { StatusReporter } from "../status-reporter.js";

/** More than this at once is a script gone wrong. */
const INBOX = 100;
/** Of an argument's JSON, in which one character of guidance can take six. */
const ARGUMENT = 7 * MAX_GUIDANCE;

/** The operator's signals. Each is applied to the run directory in the order it came, and means what it means there. */
export class SignalInbox {
  private readonly inbox: Signal[] = [];
  private taken = 0;

  constructor(private readonly reporter: StatusReporter) {
    for (const name of SIGNALS) {
      setHandler(defineSignal<[unknown, unknown]>(name), (argument, second) => {
        const requestId = typeof second === "string" ? second.slice(0, 40) : undefined;
        if (this.inbox.length < INBOX && isFlat(argument, 2) && (JSON.stringify(argument)?.length ?? 0) <= ARGUMENT)
          this.inbox.push({ id: uuid4(), name, argument, requestId, at: Date.now() });
        else this.ignore({ name, requestId }, "It is too large, or one of too many.");
      });
    }
  }

  get hasSignals(): boolean {
    return this.inbox.length > 0;
  }

  get signalsTaken(): number {
    return this.taken;
  }

  /** Takes signals while the work goes on, and the last of them before it returns: none sent early answers a stop. */
  async during<T>(run: RunRef, work: () => Promise<T>): Promise<T> {
    let working = true;
    const result = work().finally(() => {
      working = false;
    });
    const relay = async () => {
      while (working || this.hasSignals) {
        await condition(() => this.hasSignals || !working);
        await this.takeNext(run).catch((error: unknown) => log.warn("signal lost", { cause: getFailureCause(error) }));
      }
    };
    const [, relayed] = await Promise.allSettled([result, relay()]);
    if (relayed.status === "rejected") throw relayed.reason;
    return result;
  }

  /** Resolves when every signal so far has been applied, so that the next step knows of it. */
  async waitUntilApplied(): Promise<void> {
    await condition(() => !this.hasSignals);
  }

  /** A timer that ends early once more than `signalsTaken` signals have been applied. */
  async sleep(ms: number, summary: string, signalsTaken: number): Promise<void> {
    await condition(() => this.taken > signalsTaken, ms, { summary });
  }

  /** The human gate: waits for a signal or the re-dispatch. Gives the run as that leaves it, or null if it is gone. */
  async answer(cursor: RunCursor): Promise<RunCursor | null> {
    const { redispatchAt, stops } = cursor;
    if (redispatchAt && !this.hasSignals) {
      const ms = Math.max(1, Date.parse(redispatchAt) - Date.now());
      if (!(await condition(() => this.hasSignals, ms, { summary: `re-dispatch at ${redispatchAt}` })))
        this.inbox.push({ id: uuid4(), name: "resume", argument: { when: stops }, automatic: true });
    }
    await condition(() => this.hasSignals);
    return this.takeNext(cursor.run);
  }

  private async takeNext(run: RunRef): Promise<RunCursor | null> {
    const [signal] = this.inbox;
    if (!signal) return null;
    const summary = signal.automatic ? "re-dispatch" : `the operator sent ${signal.name}`;
    try {
      const { cursor, ignored } = await activitiesOn(run.host, "control", summary).takeSignal(run, signal);
      if (ignored) this.ignore(signal, ignored);
      else this.reporter.signalHandled(signal, null, cursor);
      return cursor;
    } finally {
      this.inbox.shift();
      this.taken++;
    }
  }

  private ignore(signal: Pick<Signal, "name" | "requestId">, reason: string): void {
    log.info("signal ignored", { name: signal.name, reason });
    this.reporter.signalHandled(signal, reason);
  }
}

/** A value nested thousands deep would overflow the stack in every workflow task from then on. */
function isFlat(value: unknown, depth: number): boolean {
  if (typeof value !== "object" || value === null) return true;
  return depth > 0 && Object.values(value).every((inner) => isFlat(inner, depth - 1));
}
