import { condition, defineSignal, setHandler } from "@temporalio/workflow";
import { DECISIONS, type Decision } from "./contract.js";

export interface Operator {
  /** Drops what was signalled so far. A decision sent before a stop is not an answer to it. */
  forget(): void;
  /** The first decision since then, if there is one. */
  take(): Decision | undefined;
  decision(): Promise<Decision>;
}

/** The operator's side of the human gate: one signal for each decision. */
export function listenToOperator(): Operator {
  let pending: Decision | undefined;
  for (const decision of DECISIONS) {
    setHandler(defineSignal(decision), () => {
      pending ??= decision;
    });
  }
  function take(): Decision | undefined {
    const decision = pending;
    pending = undefined;
    return decision;
  }
  return {
    forget: take,
    take,
    async decision() {
      for (;;) {
        await condition(() => pending !== undefined);
        const decision = take();
        if (decision) return decision;
      }
    },
  };
}
