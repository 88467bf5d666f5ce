import { ApplicationFailure, condition, defineSignal, defineUpdate, setHandler } from "@temporalio/workflow";
import { COMMAND_FAILURES } from "../contract.js";
import type { Alarm } from "../polling.js";

type Argument = [{ question?: unknown }?];

/** The operator's `resume` for a watcher, which gives it a new budget. It comes as an Update or as a signal. */
export class GoAhead {
  /** True, or the id of the one question that it answers. */
  private pending: boolean | string = false;
  private isClosed = false;

  /** `unapplied` is one that was taken, and is kept until `markApplied` in case loading or saving the state fails. */
  constructor(public unapplied: boolean | string = false) {
    const receive = (argument?: Argument[0]) => {
      const question = argument?.question;
      this.pending = this.pending === true || typeof question !== "string" || question.slice(0, 100);
    };
    const validator = (_argument?: Argument[0]) => {
      if (this.isClosed) throw ApplicationFailure.nonRetryable("The watcher is ending.", COMMAND_FAILURES.closing);
    };
    setHandler(defineSignal<Argument>("resume"), receive);
    setHandler(defineUpdate<void, Argument>("resume"), receive, { validator });
  }

  get isPending(): boolean {
    return this.pending !== false;
  }

  take(): boolean | string {
    const { pending } = this;
    this.pending = false;
    return pending;
  }

  /** Like `take`, but gives the same one again until `markApplied`. */
  takeUntilApplied(): boolean | string {
    this.unapplied = this.take() || this.unapplied;
    return this.unapplied;
  }

  markApplied(): void {
    this.unapplied = false;
  }

  /** Waits between two polls, unless a go-ahead comes or the alarm rings. */
  async sleep(ms: number, alarm?: Alarm): Promise<void> {
    await condition(() => this.isPending || alarm?.hasRung === true, ms, { summary: "until the next look" });
  }

  close(): void {
    this.isClosed = true;
  }
}
