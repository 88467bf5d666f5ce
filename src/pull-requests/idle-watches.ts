// A poll through Temporal costs many times what its requests do. So the watcher of a PR that needs nothing sleeps, while
// the worker repeats that poll's requests at the usual interval, and wakes the watcher when an answer changes.

import { setTimeout as sleep } from "node:timers/promises";
import pRetry from "p-retry";
import type { Host } from "../run/context.js";
import { isOver } from "./rules/watch.js";
import { listWatches } from "./watch-file.js";

/** A sleeping watcher polls by itself after this many intervals, for whatever the repeated requests do not show. */
const IDLE_POLLS = 60;
const WORKERS_OVERLAP_MS = 300_000;

const waiting = new Map<string, AbortController>();

const getKey = ({ home }: Host, taskId: string) => `${home.path} ${taskId}`;

/** Wakes a watcher once `hasChanged` says so or fails. Returns how long the watcher may sleep. */
export function wakeOnChange(host: Host, taskId: string, pollMs: number, hasChanged: () => Promise<boolean>): number {
  const stopped = new AbortController();
  stopWaitingForChange(host, taskId);
  waiting.set(getKey(host, taskId), stopped);
  async function poll(): Promise<void> {
    let isChanged = false;
    for (let polls = 1; polls < IDLE_POLLS; polls++) {
      await sleep(pollMs, undefined, { signal: stopped.signal, ref: false });
      isChanged ||= await hasChanged().catch(() => true);
      if (isChanged && (await tryWake(host, taskId))) return;
    }
  }
  poll().catch(() => {});
  return IDLE_POLLS * pollMs;
}

export function stopWaitingForChange(host: Host, taskId: string): void {
  waiting.get(getKey(host, taskId))?.abort();
  waiting.delete(getKey(host, taskId));
}

/**
 * For a worker that has just started, since nothing is waiting to wake the watchers that are asleep. The worker that it
 * replaces may still send some to sleep, so it looks again a little later.
 */
export async function wakeAllWatchers(host: Host): Promise<void> {
  async function wake(isDue: (taskId: string) => boolean): Promise<void> {
    for (const [taskId, { state }] of await listWatches(host.home))
      if (!isOver(state) && isDue(taskId)) await pRetry(() => host.wake?.(taskId), { unref: true }).catch(() => {});
  }
  await wake(() => true);
  await sleep(WORKERS_OVERLAP_MS, undefined, { ref: false });
  await wake((taskId) => !waiting.has(getKey(host, taskId)));
}

async function tryWake(host: Host, taskId: string): Promise<boolean> {
  try {
    await host.wake?.(taskId);
    return true;
  } catch {
    return false;
  }
}
