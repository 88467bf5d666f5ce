import { readHostCeiling } from "../config/host-file.js";
import { getAnsweringModel } from "../engines/rules/agents.js";
import type { Home } from "../host/home.js";
import type { Environment } from "../lib/environment.js";
import { listWatches } from "../pull-requests/watch-file.js";
import { listSteps, type RunRecord } from "../run/rules/record.js";
import type { RunDir } from "../run/store/run-dir.js";
import { TaskDir } from "../run/store/task-dir.js";
import { HostLedger } from "../spend/ledger.js";
import { breakDown, type Spending, type SpendReport } from "../spend/report.js";
import { sumUsd } from "../spend/usage.js";
import { identifyRun } from "../turns/spender.js";

const ROUNDING_USD = 0.00001;

export interface SpendOptions {
  /** A length of time, such as 24h or 7d, or a date. By default, everything. */
  since?: string | undefined;
  /** The host's config file, instead of the default one. */
  config?: string | undefined;
}

/** Reports what this host has spent. It reads only files, so it needs no server and no worker. */
export async function readSpendReport(home: Home, env: Environment, options: SpendOptions): Promise<SpendReport> {
  const since =
    options.since === undefined ? null : (await import("../lib/since.js")).parseSince(options.since, "--since");
  const ledger = new HostLedger(home.spend);
  const metered = ledger.readSince(since ?? 0);
  const [{ prUrls, unmetered }, watches] = await Promise.all([readRuns(home, metered, since ?? 0), listWatches(home)]);
  // A story's PR is opened after its turns, so the ledger's records lack the URL and it is taken from the run.
  const records = [...unmetered, ...metered]
    .filter(({ at }) => Date.parse(at) >= (since ?? 0))
    .map((record) => ({ ...record, prUrl: record.prUrl ?? prUrls.get(record.taskId + record.runId) ?? null }));
  const merged = [...watches.values()].flatMap(({ state, url }) => (state === "merged" ? url : []));
  return {
    since: since === null ? null : new Date(since).toISOString(),
    ...breakDown(records, new Set(merged)),
    last_24_hours_usd: sumUsd(ledger.readSince(Date.now() - 24 * 3600 * 1000)),
    host_ceiling_usd: await readHostCeiling(options.config, env),
  };
}

/** Reads each run's PR, and what it has spent that the ledger does not have. */
async function readRuns(
  home: Home,
  metered: readonly Spending[],
  since: number,
): Promise<{ prUrls: Map<string, string | null>; unmetered: Spending[] }> {
  const meteredUsd = new Map<string, number>();
  for (const { taskId, runId, usd } of metered)
    meteredUsd.set(taskId + runId, (meteredUsd.get(taskId + runId) ?? 0) + usd);
  const prUrls = new Map<string, string | null>();
  const unmetered: Spending[] = [];
  async function add(dir: RunDir): Promise<void> {
    const { task_id, run_id, pr_url, cost_usd, updated_at, status } = await dir.readSummary();
    prUrls.set(task_id + run_id, pr_url);
    const isInLedger = status !== undefined && cost_usd <= (meteredUsd.get(task_id + run_id) ?? 0) + ROUNDING_USD;
    if (!isInLedger && Date.parse(updated_at) >= since) unmetered.push(...listUnmeteredTurns(await dir.read()));
  }
  await TaskDir.forEach(home, async (taskDir) => {
    // A run that cannot be read is skipped. Its requests are still counted, from the ledger.
    for (const runId of await taskDir.runIds()) await add(taskDir.run(runId)).catch(() => {});
  });
  return { prUrls, unmetered };
}

/** Lists the costs of turns from version 0.1.0, which kept no ledger and recorded only each turn's total. */
function listUnmeteredTurns(run: RunRecord): Spending[] {
  return listSteps(run, "turn")
    .filter(({ tokens, costUsd }) => !tokens && costUsd)
    .map((turn) => ({
      ...identifyRun(run.plan),
      at: turn.at,
      role: turn.role,
      tool: turn.tool,
      model: getAnsweringModel(turn),
      tokens: { input: 0, cacheRead: 0, cacheWrite: 0, output: 0 },
      usd: turn.costUsd ?? 0,
      estimated: false,
      subscription: false,
    }));
}
