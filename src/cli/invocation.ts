import { AsyncLocalStorage } from "node:async_hooks";

/** What a command has of the process that runs it. Tests supply their own, to run many commands in one process. */
export interface Invocation extends Pick<NodeJS.Process, "env" | "stdin" | "stdout" | "stderr" | "exitCode"> {
  on(signal: NodeJS.Signals, listener: () => void): unknown;
  exit(code: number): void;
}

const storage = new AsyncLocalStorage<Invocation>();

export function withInvocation<T>(given: Invocation, work: () => T): T {
  return storage.run(given, work);
}

/** The invocation of the command that is running. */
export function invocation(): Invocation {
  return storage.getStore() ?? process;
}

export function setExitCode(code: number | undefined): void {
  invocation().exitCode = code;
}
