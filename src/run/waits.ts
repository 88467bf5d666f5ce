import type { Host } from "./context.js";
import { findCurrentWait, getEpoch, listSteps } from "./rules/record.js";
import type { WaitReason } from "./rules/steps.js";
import type { RunDir } from "./store/run-dir.js";

/** Records that a run is waiting for its host or its forge. Returns false if that was already recorded. */
export function beginWait(host: Host, dir: RunDir, wait: { reason: WaitReason; message: string }): Promise<boolean> {
  return changeWait(host, dir, (current) => (current === wait.reason ? undefined : wait));
}

export async function endWait(host: Host, dir: RunDir, reason: WaitReason): Promise<void> {
  await changeWait(host, dir, (current) => (current === reason ? { reason: null, message: "" } : undefined));
}

function changeWait(
  host: Host,
  dir: RunDir,
  change: (current: WaitReason | undefined) => { reason: WaitReason | null; message: string } | undefined,
): Promise<boolean> {
  return host.locks.hold(`wait ${dir.path}`, async () => {
    const run = await dir.read();
    const wait = change(findCurrentWait(run)?.reason ?? undefined);
    if (!wait) return false;
    const number = (listSteps(run, "wait").at(-1)?.number ?? 0) + 1;
    await host.record(dir, { kind: "wait", at: new Date().toISOString(), number, epoch: getEpoch(run), ...wait });
    return true;
  });
}
