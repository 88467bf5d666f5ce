import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { BASE_REPORT, type BaseReport, baseReportSchema } from "../checks/rules/base-report.js";
import { readJson } from "../host/files.js";
import { InputError } from "../lib/errors.js";
import { ProgressReader } from "../run/store/preparation-log.js";
import type { TaskDir } from "../run/store/task-dir.js";
import type { Refusal } from "../workflows/contract.js";

export interface BaseCheckOptions {
  /** Called with each step of the setup and of the checks on the base commit. */
  onPreparing?: ((line: string) => void) | undefined;
  /** Cancels the setup and the checks. */
  signal?: AbortSignal | undefined;
}

const POLL_MS = 100;

/**
 * Reports the progress of the checks on a base commit until `outcome` settles, then reads their report. Throws if they
 * were refused.
 */
export async function readBaseReport(
  taskDir: TaskDir,
  outcome: Promise<Refusal | null>,
  { onPreparing }: BaseCheckOptions,
): Promise<BaseReport> {
  const progress = new ProgressReader("");
  let isOver = false;
  const settled = Promise.allSettled([outcome]).then(() => {
    isOver = true;
  });
  for (;;) {
    // Read once more after the checks are over, so that their last lines are not missed.
    const isLastRead = isOver;
    for (const line of await progress.read(taskDir.path)) onPreparing?.(line);
    if (isLastRead) break;
    await Promise.race([settled, sleep(POLL_MS)]);
  }
  const refusal = await outcome;
  if (refusal) throw new InputError(refusal.refused);
  const report = await readJson(join(taskDir.path, BASE_REPORT), baseReportSchema);
  if (!report) throw new Error("The checks on the base commit left no report.");
  return report;
}
