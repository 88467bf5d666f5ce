import type { Client } from "@temporalio/client";
import pRetry from "p-retry";
import { getErrorMessage } from "../lib/errors.js";

/** How long one call to Temporal may take. */
export const CALL_MS = 15_000;
const TEMPORARY = /^\d+ (?:UNAVAILABLE|RESOURCE_EXHAUSTED|ABORTED|UNKNOWN|INTERNAL|DEADLINE_EXCEEDED)\b/;

/** Makes a call that is safe to repeat, and does not wait for ever on a server that has stopped answering. */
export function callWithRetries<T>(client: Client, request: () => Promise<T>): Promise<T> {
  return pRetry(() => client.withDeadline(Date.now() + CALL_MS, request), {
    retries: 4,
    minTimeout: 100,
    shouldRetry: (error) => TEMPORARY.test(getRootMessage(error)),
  });
}

export function getRootMessage(error: unknown): string {
  return error instanceof Error && error.cause instanceof Error ? getRootMessage(error.cause) : getErrorMessage(error);
}
