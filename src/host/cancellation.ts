import { AsyncLocalStorage } from "node:async_hooks";

// An operator's cancel, for the waits deep inside a step: on a remote, a forge or a lock. A worker's shutdown is not one.

const current = new AsyncLocalStorage<AbortSignal>();

export function withCancellation<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  return current.run(signal, work);
}

/** Undefined outside a step. */
export function cancellationSignal(): AbortSignal | undefined {
  return current.getStore();
}

/** For a `catch` that would take a cancel for a failure. */
export function throwIfCancelled(): void {
  current.getStore()?.throwIfAborted();
}
