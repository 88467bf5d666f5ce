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
  /** Ends them. */
  signal?: AbortSignal | undefined;
}

const POLL_MS = 100;

/** Shows the progress of the checks on a base commit until `outcome` settles. A refusal is thrown. */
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
  for (let isLast = false; !isLast; await Promise.race([settled, sleep(POLL_MS)])) {
    isLast = isOver;
    for (const line of await progress.read(taskDir.path)) onPreparing?.(line);
  }
  const refusal = await outcome;
  if (refusal) throw new InputError(refusal.refused);
  const report = await readJson(join(taskDir.path, BASE_REPORT), baseReportSchema);
  if (!report) throw new Error("The checks on the base commit left no report.");
  return report;
}
