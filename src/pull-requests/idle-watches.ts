// A poll through Temporal costs many times what its requests do. So the watcher of a PR that needs nothing sleeps, while
// the worker repeats that poll's requests at the usual interval, and wakes the watcher when an answer changes.

import { setTimeout as sleep } from "node:timers/promises";
import pRetry from "p-retry";
import type { Host } from "../run/context.js";
import { isOver } from "./rules/watch.js";
import { listWatches } from "./watch-file.js";

/** A sleeping watcher polls by itself after this many intervals, for whatever the repeated requests do not show. */
const IDLE_POLLS = 60;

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

/** For a worker that has just started: nothing is waiting to wake the watchers that are asleep. */
export async function wakeAllWatchers(host: Host): Promise<void> {
  for (const [taskId, { state }] of await listWatches(host.home))
    if (!isOver(state)) await pRetry(() => host.wake?.(taskId), { unref: true });
}

async function tryWake(host: Host, taskId: string): Promise<boolean> {
  try {
    await host.wake?.(taskId);
    return true;
  } catch {
    return false;
  }
}
