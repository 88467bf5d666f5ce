import {
  ApplicationFailure,
  condition,
  currentUpdateInfo,
  defineSignal,
  defineUpdate,
  isCancellation,
  log,
  setHandler,
  uuid4,
} from "@temporalio/workflow";
import { MAX_GUIDANCE, SIGNALS, type Signal, type SignalName } from "../../run/rules/endings.js";
import { activitiesOn, getFailureCause } from "../activities.js";
import { COMMAND_FAILURES, type RunCursor, type RunRef, type WorkflowStatus } from "../contract.js";
import type { StatusReporter } from "../status-reporter.js";

/** More than this at once is a script gone wrong. */
const MAX_WAITING = 100;
/** Of an argument's JSON, in which one character of guidance can take six. */
const MAX_ARGUMENT_LENGTH = 7 * MAX_GUIDANCE;
const CLOSING = "The workflow is closing. Send this again with Update-with-Start.";
const TOO_MUCH = "It is too large, or one of too many.";

interface Waiting {
  signal: Signal;
  /** Answers its sender, if it came as an Update. */
  reply?(failure?: ApplicationFailure): void;
}

/**
 * The operator's commands. Each is an Update, which answers with the workflow's status or fails with the reason why it
 * was ignored, and also a signal, which has no answer. An activity applies them to the run in the order that they came.
 */
export class CommandInbox {
  private readonly waiting: Waiting[] = [];
  private readonly requestIds = new Set<string>();
  private taken = 0;
  private isClosed = false;

  constructor(private readonly reporter: StatusReporter) {
    for (const name of SIGNALS) {
      setHandler(defineSignal<[unknown, unknown]>(name), (argument, id) => this.receiveSignal(name, argument, id));
      setHandler(defineUpdate<WorkflowStatus, [unknown]>(name), (argument) => this.receiveUpdate(name, argument), {
        validator: (argument) => this.validate(argument),
      });
    }
  }

  get hasCommands(): boolean {
    return this.waiting.length > 0;
  }

  get commandsTaken(): number {
    return this.taken;
  }

  /** Applies commands while the work goes on, and the last of them before it returns, so that none answers a stop unseen. */
  async during<T>(run: RunRef, work: () => Promise<T>): Promise<T> {
    let working = true;
    const result = work().finally(() => {
      working = false;
    });
    const relay = async () => {
      while (working || this.hasCommands) {
        await condition(() => this.hasCommands || !working);
        await this.takeNext(run).catch((error: unknown) => log.warn("signal lost", { cause: getFailureCause(error) }));
      }
    };
    const [, relayed] = await Promise.allSettled([result, relay()]);
    if (relayed.status === "rejected") throw relayed.reason;
    return result;
  }

  /** Resolves when every command so far has been applied, so that the next step knows of it. */
  async waitUntilApplied(): Promise<void> {
    await condition(() => !this.hasCommands);
  }

  /** A timer that ends early once more than `commandsTaken` commands have been applied. */
  async sleep(ms: number, summary: string, commandsTaken: number): Promise<void> {
    await condition(() => this.taken > commandsTaken, ms, { summary });
  }

  /** The human gate: waits for a command or the re-dispatch. Gives the run as that leaves it, or null if it is gone. */
  async answer(cursor: RunCursor): Promise<RunCursor | null> {
    const { redispatchAt, stops } = cursor;
    if (redispatchAt && !this.hasCommands) {
      const ms = Math.max(1, Date.parse(redispatchAt) - Date.now());
      if (!(await condition(() => this.hasCommands, ms, { summary: `re-dispatch at ${redispatchAt}` })))
        this.waiting.push({ signal: { id: uuid4(), name: "resume", argument: { when: stops }, automatic: true } });
    }
    await condition(() => this.hasCommands);
    return this.takeNext(cursor.run);
  }

  /** Turns away later Updates, and answers those that will now never be applied. */
  close(): void {
    this.isClosed = true;
    for (const { reply } of this.waiting) reply?.(fail("closing", CLOSING));
  }

  /** An Update that is refused here leaves nothing in the history. */
  private validate(argument: unknown): void {
    if (this.isClosed) throw fail("closing", CLOSING);
    if (!this.hasRoomFor(argument)) throw fail("ignored", TOO_MUCH);
  }

  private receiveUpdate(name: SignalName, argument: unknown): Promise<WorkflowStatus> {
    if (this.isRepeat(currentUpdateInfo()?.id)) return Promise.resolve(this.reporter.status);
    return new Promise((resolve, reject) => {
      const reply = (failure?: ApplicationFailure) => (failure ? reject(failure) : resolve(this.reporter.status));
      this.waiting.push({ signal: { id: uuid4(), name, argument, at: Date.now() }, reply });
    });
  }

  private receiveSignal(name: SignalName, argument: unknown, requestId: unknown): void {
    if (this.isRepeat(requestId)) return;
    if (this.hasRoomFor(argument)) this.waiting.push({ signal: { id: uuid4(), name, argument, at: Date.now() } });
    else this.ignore(name, TOO_MUCH);
  }

  /** A client that gets no answer to an Update sends the command as a signal too, with the Update's id. Either may come first. */
  private isRepeat(requestId: unknown): boolean {
    if (typeof requestId !== "string") return false;
    if (this.requestIds.has(requestId)) return true;
    this.requestIds.add(requestId);
    return false;
  }

  private hasRoomFor(argument: unknown): boolean {
    if (this.waiting.length >= MAX_WAITING || !isFlat(argument, 2)) return false;
    return (JSON.stringify(argument)?.length ?? 0) <= MAX_ARGUMENT_LENGTH;
  }

  private async takeNext(run: RunRef): Promise<RunCursor | null> {
    const [next] = this.waiting;
    if (!next) return null;
    const { signal, reply } = next;
    const summary = signal.automatic ? "re-dispatch" : `the operator sent ${signal.name}`;
    try {
      const { cursor, ignored } = await activitiesOn(run.host, "control", summary).takeSignal(run, signal);
      if (ignored) this.ignore(signal.name, ignored);
      else this.reporter.showCommand(signal.name, null, cursor);
      reply?.(ignored ? fail("ignored", ignored) : undefined);
      return cursor;
    } catch (error) {
      reply?.(isCancellation(error) ? fail("closing", CLOSING) : fail("ignored", getFailureCause(error)));
      throw error;
    } finally {
      this.waiting.shift();
      this.taken++;
    }
  }

  private ignore(name: SignalName, reason: string): void {
    log.info("signal ignored", { name, reason });
    this.reporter.showCommand(name, reason);
  }
}

function fail(type: keyof typeof COMMAND_FAILURES, message: string): ApplicationFailure {
  return ApplicationFailure.nonRetryable(message, COMMAND_FAILURES[type]);
}

/** A value nested thousands deep would overflow the stack in every workflow task from then on. */
function isFlat(value: unknown, depth: number): boolean {
  if (typeof value !== "object" || value === null) return true;
  return depth > 0 && Object.values(value).every((inner) => isFlat(inner, depth - 1));
}
