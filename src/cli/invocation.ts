import { AsyncLocalStorage } from "node:async_hooks";

/** The parts of `process` that a command uses. Tests supply their own, to run many commands in one process. */
export interface Invocation extends Pick<NodeJS.Process, "env" | "stdin" | "stdout" | "stderr" | "exitCode"> {
  on(signal: NodeJS.Signals, listener: () => void): unknown;
  exit(code: number): void;
}

const storage = new AsyncLocalStorage<Invocation>();

export function withInvocation<T>(given: Invocation, work: () => T): T {
  return storage.run(given, work);
}

/** Returns the current command's invocation, which outside tests is `process`. */
export function getInvocation(): Invocation {
  return storage.getStore() ?? process;
}

export function setExitCode(code: number | undefined): void {
  getInvocation().exitCode = code;
}
