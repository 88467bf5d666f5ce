import { setTimeout as sleep } from "node:timers/promises";
import { Context } from "@temporalio/activity";
import { isDiskFull, ROOM_TO_WORK, readFreeBytes, releaseReserve } from "../host/disk.js";
import { notifyOfWait } from "../notifiers/run-notices.js";
import type { Host } from "../run/context.js";
import { throwIfPaused } from "../run/endings.js";
import { beginWait, endWait } from "../run/waits.js";
import type { RunRef } from "../workflows/contract.js";

const POLL_MS = 1000;
/** How often to retry when no space has been freed. A step can run out of space although the disk is not full. */
const RETRY_MS = { first: 10_000, longest: 600_000 };

/**
 * Repeats a step of a run until the disk has room for it. It waits inside the activity and not on a workflow timer,
 * because the embedded Temporal server uses the same disk and could not store a timer. If the step is `pausable`, the
 * operator's pause ends the wait.
 */
export async function withRoomOnDisk<T>(
  host: Host,
  ref: RunRef,
  step: () => Promise<T>,
  { pausable }: { pausable: boolean },
): Promise<T> {
  // A worker may have been killed while it waited.
  if (Context.current().info.attempt > 1) await endWait(host, host.runDir(ref), "disk_full").catch(() => {});
  for (let retryMs = RETRY_MS.first; ; retryMs = Math.min(2 * retryMs, RETRY_MS.longest)) {
    try {
      return await step();
    } catch (error) {
      if (!isDiskFull(error)) throw error;
    }
    await waitForRoom(host, ref, { retryAt: Date.now() + retryMs, pausable });
  }
}

async function waitForRoom(
  host: Host,
  ref: RunRef,
  { retryAt, pausable }: { retryAt: number; pausable: boolean },
): Promise<void> {
  const dir = host.runDir(ref);
  await releaseReserve(dir.path);
  const message =
    `The disk is full at ${dir.path}. No work is lost, and the run goes on by itself once there is room. ` +
    '"story-develop prune" deletes finished runs.';
  const env = await host.credentials.readEnvironment(ref.taskId).catch(() => process.env);
  const wait = { reason: "disk_full" as const, message };
  await notifyOfWait(host.home, await dir.read(), wait, env);
  const measureFreeBytes = async () => Math.min(await readFreeBytes(dir.path), await readFreeBytes(host.home.path));
  const freeAtFirst = await measureFreeBytes();
  const hasRoom = (bytes: number) => bytes >= (Date.now() < retryAt ? freeAtFirst : 0) + ROOM_TO_WORK;
  do {
    // There may be no room even to record the wait, so this is tried at every poll.
    await beginWait(host, dir, wait).catch(() => {});
    await sleep(POLL_MS, undefined, { signal: host.cancellation() });
    if (pausable) throwIfPaused(await dir.read());
  } while (!hasRoom(await measureFreeBytes()));
  await endWait(host, dir, "disk_full").catch(() => {});
}
