import { readHostCeiling } from "../config/host-file.js";
import type { Agent } from "../engines/rules/agents.js";
import { formatUsd } from "../lib/text.js";
import { notifyOfWait } from "../notifiers/run-notices.js";
import type { RunContext } from "../run/context.js";
import type { Ending } from "../run/rules/endings.js";
import { formatTime } from "../run/rules/progress.js";
import { findCurrentWait, listRecordedJobs, type RunRecord, sumStepCosts } from "../run/rules/record.js";
import type { StepOf } from "../run/rules/steps.js";
import { EpicDir } from "../run/store/epic-dir.js";
import type { RunDir } from "../run/store/run-dir.js";
import { beginWait, endWait } from "../run/waits.js";
import { checkHostCeiling } from "../spend/host-ceiling.js";
import { UsageFile } from "../spend/ledger.js";
import type { MeterOptions } from "../spend/meter.js";
import { sumUsage, sumUsd, withoutRequestsInFlight } from "../spend/usage.js";
import type { TurnProgress } from "../workflows/contract.js";
import { identifyRun } from "./spender.js";

/** The prices, ceilings and files with which a job's broker meters its requests. */
export async function buildMeterOptions(
  context: RunContext,
  job: string,
  { role, tool }: Agent,
  subscription: boolean,
): Promise<MeterOptions> {
  const { host, dir } = context;
  const run = await dir.read();
  const { plan } = run;
  return {
    spender: { ...identifyRun(plan), job, role, tool, subscription },
    runFile: dir.usageFile,
    hostFolder: host.home.spend,
    prices: plan.settings.prices,
    runCeilingUsd: plan.settings.maxCostUsd,
    hostCeilingUsd: await readCurrentHostCeiling(context),
    epic: await readEpicCeiling(context),
    recorded: { usd: sumStepCosts(run), jobs: listRecordedJobs(run) },
  };
}

/** An epic's ceiling is read for each turn, since `resume` can raise it. A host that a story was moved to has no epic. */
async function readEpicCeiling({ host, plan }: RunContext): Promise<MeterOptions["epic"]> {
  const dir = plan.epic && new EpicDir(host.home, plan.epic.id);
  const epic = await dir?.read();
  return dir && epic ? { file: dir.usageFile, ceilingUsd: epic.maxCostUsd } : undefined;
}

/** The ending of a run whose epic has reached its ceiling. */
export async function checkEpicCeiling(context: RunContext): Promise<Ending | undefined> {
  const { file, ceilingUsd = null } = (await readEpicCeiling(context)) ?? {};
  if (!file || ceilingUsd === null) return undefined;
  const usd = sumUsd(withoutRequestsInFlight(new UsageFile(file).read(), Date.now()));
  if (usd < ceilingUsd) return undefined;
  const raise = `story-develop resume ${context.plan.epic?.id} --max-cost-usd USD`;
  return {
    status: "cost_exceeded",
    summary: `Its epic has spent ${formatUsd(usd)} of a ceiling of ${formatUsd(ceilingUsd)}. To go on: ${raise}`,
  };
}

/** The tokens and cost that a job's broker counted. */
export function readJobUsage(dir: RunDir, job: string): ReturnType<typeof sumUsage> {
  return sumUsage(new UsageFile(dir.usageFile).read().filter((record) => record.job === job));
}

/** The cost of each turn that was cancelled and has no step yet. */
export function readUnfinishedTurns(dir: RunDir, run: RunRecord): StepOf<"stop">["unfinishedTurns"] {
  const recorded = listRecordedJobs(run);
  const records = new UsageFile(dir.usageFile).read().filter(({ job }) => !recorded.includes(job));
  const jobs = [...new Set(records.map(({ job }) => job))];
  if (jobs.length === 0) return undefined;
  return jobs.map((job) => ({ job, costUsd: sumUsd(records.filter((record) => record.job === job)) }));
}

/** What a run has spent, including the turns that are still running. */
export function readLiveCost(dir: RunDir, run: RunRecord): number {
  const recorded = listRecordedJobs(run);
  const records = withoutRequestsInFlight(new UsageFile(dir.usageFile).read(), Date.now());
  return sumStepCosts(run) + sumUsd(records.filter(({ job }) => !recorded.includes(job)));
}

/** Returns how long a turn must wait before checking the host's ceiling again, or null if it may start now. */
export async function waitForHostCeiling(context: RunContext, run: RunRecord): Promise<TurnProgress["wait"]> {
  const { host, dir, env, plan } = context;
  const now = Date.now();
  const ceilingUsd = await readCurrentHostCeiling(context);
  const reached = checkHostCeiling(host.ledger, ceilingUsd, now);
  if (!reached) {
    await endWait(host, dir, "host_ceiling");
    return null;
  }
  const message =
    `This host has spent ${formatUsd(reached.spentUsd)} in 24 hours, and its ceiling is ${formatUsd(ceilingUsd ?? 0)}. ` +
    `The run goes on by itself at ${formatTime(reached.until)}, or sooner if you raise max_daily_cost_usd in the host config file.`;
  const wait = { reason: "host_ceiling" as const, message };
  if (await beginWait(host, dir, wait)) await notifyOfWait(host.home, run, wait, env);
  // Every check adds to the workflow's history, so the checks become less frequent as the wait goes on.
  const waitingSince = findCurrentWait(run)?.at;
  const waitedMs = waitingSince ? now - Date.parse(waitingSince) : 0;
  const ms = Math.min(reached.until - now, Math.max(plan.settings.pollSeconds * 1000, waitedMs / 10));
  return { ms: Math.ceil(ms), until: new Date(reached.until).toISOString(), reason: "host_ceiling" };
}

/** If the host config file is missing or half edited, this returns the ceiling that the run started with. */
function readCurrentHostCeiling({ plan, env }: RunContext): Promise<number | null> {
  return readHostCeiling(plan.hostFile ?? undefined, env).catch(() => plan.settings.maxDailyCostUsd);
}
