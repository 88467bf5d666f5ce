import { join } from "node:path";
import { readJsonIfWhole } from "../host/files.js";
import type { Home } from "../host/home.js";
import { JOB_KINDS } from "../pull-requests/rules/job.js";
import { makePrJobTaskId } from "../run/rules/identity.js";
import { findPrJob } from "../run/rules/plan.js";
import type { RunRecord } from "../run/rules/record.js";
import { runSummarySchema } from "../run/rules/state.js";
import type { RunDir } from "../run/store/run-dir.js";
import { TaskDir } from "../run/store/task-dir.js";

const summarySchema = runSummarySchema.pick({ kind: true, repo: true, branch: true, pr_url: true });

export interface StoryRun {
  dir: RunDir;
  repo: string;
  branch: string;
  prUrl: string | null;
}

/** Every story's runs on this host, the pruned ones included. It reads only their summaries. */
export async function listStoryRuns(home: Home): Promise<StoryRun[]> {
  const runs: StoryRun[] = [];
  for (const taskDir of await TaskDir.all(home)) {
    for (const runId of await taskDir.runIds()) {
      const dir = taskDir.run(runId);
      const summary = await readJsonIfWhole(dir.file("state.json"), summarySchema).catch(() => undefined);
      if (summary?.kind === "story")
        runs.push({ dir, repo: summary.repo, branch: summary.branch, prUrl: summary.pr_url });
    }
  }
  return runs;
}

/** The reviews, fixes and merge-gates that have run on a PR. */
export async function readJobRuns(home: Home, repo: string, pr: { number: number; url: string }): Promise<RunRecord[]> {
  const runs: RunRecord[] = [];
  for (const kind of JOB_KINDS) {
    const taskDir = new TaskDir(
      join(home.runs, makePrJobTaskId(repo, kind, { kind: "pr", number: pr.number, url: null })),
    );
    for (const runId of await taskDir.runIds()) runs.push(await taskDir.run(runId).read());
  }
  // In a fork, the same number can name a PR of either remote.
  return runs.filter(({ plan }) => findPrJob(plan)?.pr?.url === pr.url);
}
