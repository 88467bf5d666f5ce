import { ReportDir } from "./eval-dir.js";
import { type EvalPlan, listUnits } from "./rules/plan.js";
import { type Sample, sumField } from "./rules/sample.js";

export interface EvalProgress {
  id: string;
  report_dir: string;
  done: number;
  total: number;
  crashed: number;
  cost_usd: number;
}

/** Returns a function that looks for new samples. It calls `onProgress` the first time, and whenever it finds some. */
export function createProgressPoller(
  plan: EvalPlan,
  onProgress?: (progress: EvalProgress) => void,
): () => Promise<void> {
  const reports = new ReportDir(plan.reportDir);
  const finished: Sample[] = [];
  let pending = listUnits(plan);
  let isFirstPoll = true;
  return async () => {
    // Samples start in order, so after the first poll only the front of the queue can have changed.
    const samples = await reports.readSamples(isFirstPoll ? pending : pending.slice(0, 4 * plan.limits.concurrency));
    const found = samples.filter((sample) => sample !== undefined);
    if (!isFirstPoll && found.length === 0) return;
    isFirstPoll = false;
    finished.push(...found);
    pending = pending.filter((_, index) => !samples[index]);
    onProgress?.({
      id: plan.id,
      report_dir: plan.reportDir,
      done: finished.length,
      total: finished.length + pending.length,
      crashed: finished.filter(({ error }) => error).length,
      cost_usd: sumField(finished, "cost_usd"),
    });
  };
}
