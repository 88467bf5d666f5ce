import { AsyncLocalStorage } from "node:async_hooks";

// Carries an operator's cancellation to the waits deep inside a step: for a remote, a forge or a lock. A worker's
// shutdown does not trigger it.

const current = new AsyncLocalStorage<AbortSignal>();

export function withCancellation<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  return current.run(signal, work);
}

/** Returns undefined outside a step. */
export function getCancellationSignal(): AbortSignal | undefined {
  return current.getStore();
}

/** Call this in a `catch` that would otherwise treat a cancellation as a failure. */
export function throwIfCancelled(): void {
  current.getStore()?.throwIfAborted();
}
