import type { RunDir } from "../adapters/run-store/run-dir.js";
import type { Environment } from "../domain/environment.js";
import { currentWait, epochOf, stepsOf } from "../domain/run/record.js";
import type { WaitReason } from "../domain/run/steps.js";
import { notifyOfWait } from "../notifiers/run-notices.js";
import type { Host } from "./host.js";

/** Records that a run is waiting for its host or its forge, unless it is known to be, and tells the operator. */
export async function beginWait(
  host: Host,
  dir: RunDir,
  env: Environment,
  wait: { reason: WaitReason; message: string },
): Promise<void> {
  const isNew = await changeWait(host, dir, (current) => (current === wait.reason ? undefined : wait));
  // Nobody can do anything about a forge that is down.
  if (isNew && wait.reason !== "forge") await notifyOfWait(host.home, await dir.read(), wait, env);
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
    const wait = change(currentWait(run)?.reason ?? undefined);
    if (!wait) return false;
    const number = (stepsOf(run, "wait").at(-1)?.number ?? 0) + 1;
    await host.record(dir, { kind: "wait", at: new Date().toISOString(), number, epoch: epochOf(run), ...wait });
    return true;
  });
}
