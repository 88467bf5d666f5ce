import { EXIT } from "../run/rules/endings.js";
import { getInvocation } from "./invocation.js";

/** npm forwards Ctrl-C to a command that has already had it from the terminal. A repeat this soon is ignored. */
const DUPLICATE_MS = 1000;

/**
 * Returns a signal that aborts at the first Ctrl-C, so that the command can clean up. A second Ctrl-C exits at once.
 */
export function onInterrupt(signals: readonly NodeJS.Signals[] = ["SIGINT"]): AbortSignal {
  const interrupt = new AbortController();
  let first: number | undefined;
  for (const signal of signals)
    getInvocation().on(signal, () => {
      first ??= Date.now();
      interrupt.abort();
      if (Date.now() - first > DUPLICATE_MS) getInvocation().exit(EXIT.interrupted);
    });
  return interrupt.signal;
}
