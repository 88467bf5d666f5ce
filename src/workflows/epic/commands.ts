import {
  ApplicationFailure,
  currentUpdateInfo,
  defineSignal,
  defineUpdate,
  log,
  setHandler,
  uuid4,
} from "@temporalio/workflow";
import { activitiesOn } from "../activities.js";
import { COMMAND_FAILURES, type EpicCommand, type TaskRef } from "../contract.js";

type Argument = { when?: unknown } | undefined;

/** The operator's `pause` and `resume` for an epic. Each comes as an Update or as a signal, and they apply in order. */
export class EpicCommands {
  private last: Promise<unknown> = Promise.resolve();
  private pending = 0;
  private isClosed = false;

  constructor(
    private readonly ref: TaskRef,
    private readonly onApplied: () => void,
  ) {
    const validator = (_argument: Argument) => {
      if (this.isClosed)
        throw ApplicationFailure.nonRetryable("The epic's workflow is closing.", COMMAND_FAILURES.closing);
    };
    for (const name of ["pause", "resume"] as const) {
      const receive = (argument: Argument, requestId: unknown) =>
        this.apply({
          // A client that gets no answer to an Update sends it again as a signal, with the Update's id.
          id: typeof requestId === "string" ? requestId.slice(0, 100) : uuid4(),
          name: name === "resume" && argument?.when === "paused" ? "continue" : name,
        });
      setHandler(defineSignal<[Argument, unknown]>(name), (argument, id) =>
        receive(argument, id).catch((error: unknown) => log.warn("signal lost", { cause: String(error) })),
      );
      setHandler(defineUpdate<void, [Argument]>(name), (argument) => receive(argument, currentUpdateInfo()?.id), {
        validator,
      });
    }
  }

  get areApplied(): boolean {
    return this.pending === 0;
  }

  /** Turns away later Updates, which their senders then take to the next workflow. */
  close(): void {
    this.isClosed = true;
  }

  private async apply(command: EpicCommand): Promise<void> {
    const { ref } = this;
    const applied = this.last.then(() =>
      activitiesOn(ref.host, "control", `the operator sent ${command.name}`).commandEpic(ref, command),
    );
    this.last = applied.catch(() => {});
    this.pending++;
    try {
      await applied;
    } finally {
      this.pending--;
      this.onApplied();
    }
  }
}
