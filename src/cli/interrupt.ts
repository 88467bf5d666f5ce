import { EXIT } from "../run/rules/endings.js";
import { invocation } from "./invocation.js";

/** npm passes Ctrl-C on to a command that the terminal has already told. */
const ECHO_MS = 1000;

/** Aborts at the first Ctrl-C, and leaves the command to wind up. A second ends it there and then. */
export function onInterrupt(signals: readonly NodeJS.Signals[] = ["SIGINT"]): AbortSignal {
  const interrupt = new AbortController();
  let first: number | undefined;
  for (const signal of signals)
    invocation().on(signal, () => {
      first ??= Date.now();
      interrupt.abort();
      if (Date.now() - first > ECHO_MS) invocation().exit(EXIT.interrupted);
    });
  return interrupt.signal;
}
