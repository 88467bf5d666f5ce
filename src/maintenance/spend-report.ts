import { readHostCeiling } from "../config/host-file.js";
import { getAnsweringModel } from "../engines/rules/agents.js";
import type { Home } from "../host/home.js";
import type { Environment } from "../lib/environment.js";
import { parseSince } from "../lib/since.js";
import { listWatches } from "../pull-requests/watch-file.js";
import { listSteps, type RunRecord } from "../run/rules/record.js";
import { TaskDir } from "../run/store/task-dir.js";
import { HostLedger } from "../spend/ledger.js";
import { breakDown, type Spending, type SpendReport } from "../spend/report.js";
import { sumUsd } from "../spend/usage.js";
import { identifyRun } from "../turns/spender.js";

export interface SpendOptions {
  /** A length of time, such as 24h or 7d, or a date. By default, everything. */
  since?: string | undefined;
  /** The host's config file, instead of the default one. */
  config?: string | undefined;
}

/** Reports what this host has spent. It reads only files, so it needs no server and no worker. */
export async function readSpendReport(home: Home, env: Environment, options: SpendOptions): Promise<SpendReport> {
  const since = options.since === undefined ? null : parseSince(options.since, "--since");
  const ledger = new HostLedger(home.spend);
  const [runs, watches] = await Promise.all([readRuns(home), listWatches(home)]);
  // A story's PR is opened after its turns, so the ledger's records lack the URL and it is taken from the run.
  const prUrls = new Map(runs.map((run) => [run.plan.taskId + run.plan.runId, findPrUrl(run)]));
  const records = [...runs.flatMap(listUnmeteredTurns), ...ledger.readSince(since ?? 0)]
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

async function readRuns(home: Home): Promise<RunRecord[]> {
  const runs: RunRecord[] = [];
  for (const taskDir of await TaskDir.all(home)) {
    for (const runId of await taskDir.runIds()) {
      // A run that cannot be read is skipped. Its requests are still counted, from the ledger.
      const dir = taskDir.run(runId);
      const run = await dir.read().catch(() => undefined);
      if (run) runs.push(run);
    }
  }
  return runs;
}

function findPrUrl(run: RunRecord): string | undefined {
  return listSteps(run, "delivery").findLast(({ pr }) => pr)?.pr?.url;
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
