import { deleteCheckpoint, throwIfMoved, tryCheckpoint } from "../fleet/checkpoint.js";
import { releaseReserve } from "../host/disk.js";
import { exists } from "../host/files.js";
import { discardTree } from "../host/trees.js";
import { notifyOfPr, notifyOfStop } from "../notifiers/run-notices.js";
import type { Host } from "../run/context.js";
import { throwIfPaused } from "../run/endings.js";
import { CANCELLED, type Ending, type Signal } from "../run/rules/endings.js";
import { getBehaviour } from "../run/rules/kinds/index.js";
import { awaitsBrief, isPrWatched } from "../run/rules/plan.js";
import { getStage } from "../run/rules/progress.js";
import {
  computeCost,
  findCurrentStop,
  findDelivery,
  getLastRound,
  getPhase,
  isDelivered,
  isPaused,
  listSteps,
  type RunRecord,
} from "../run/rules/record.js";
import { applySignal } from "../run/rules/signals.js";
import { findRedispatchTime } from "../run/rules/usage-limits.js";
import { judge, type Verdict } from "../run/rules/verdict.js";
import { endSandboxes } from "../run/sandbox-jobs.js";
import { EpicDir } from "../run/store/epic-dir.js";
import { TaskDir } from "../run/store/task-dir.js";
import { readSyncState } from "../run/store/tracker-sync-file.js";
import { withEditedBrief } from "../trackers/sync/brief-signal.js";
import { readUnfinishedTurns } from "../turns/metering.js";
import type { DeliveryFailure, JobRef, RunCursor, RunRef, TaskRef } from "../workflows/contract.js";

export function toCursor(task: TaskRef, run: RunRecord): RunCursor {
  const stops = listSteps(run, "stop");
  const last = stops.at(-1);
  const { prJob: job, redispatches, endsAfter } = getBehaviour(run.plan);
  const prUrl = findDelivery(run)?.pr?.url ?? null;
  return {
    run: { taskId: task.taskId, taskDir: task.taskDir, host: task.host, runId: run.plan.runId },
    phase: getPhase(run),
    round: Math.max(1, getLastRound(run)),
    checks: run.plan.checks.map(({ name, stage }) => ({ name, stage })),
    panel: run.plan.panel.map(({ role }) => role),
    job: job && { triage: job.claims.length > 0, intake: job.intake },
    brief: awaitsBrief(run.plan),
    ...(endsAfter === "planning" && { splits: true }),
    ...(endsAfter === "learning" && { learns: true }),
    closes: !redispatches,
    watch: isPrWatched(run.plan) && prUrl !== null,
    stops: stops.length,
    ending: last ? toEnding(last) : null,
    redispatchAt: findRedispatchTime(run),
    branch: run.plan.branch,
    costUsd: computeCost(run).usd,
    prUrl,
    deliveryError: findCurrentStop(run)?.deliveryError ?? null,
  };
}

/** Leaves out `resumeAfter` and `pausedAt`. A `deliver` stops with this ending, and they would restart the run. */
function toEnding({ status, summary, role, failure }: Ending): Ending {
  return { status, summary, role, failure };
}

export async function judgeRound(host: Host, ref: RunRef, round: number): Promise<Verdict> {
  const run = await host.runDir(ref).read();
  const verdict = judge(run, round);
  if (verdict.status === "approved" && !isDelivered(run)) throwIfPaused(run);
  // Any other verdict leads to a delivery or a stop, which saves its own checkpoint.
  if (verdict.status === "continue") throwIfMoved(await tryCheckpoint(host, ref));
  return verdict;
}

export async function recordStop(
  host: Host,
  ref: RunRef,
  number: number,
  ending: Ending,
  undelivered?: DeliveryFailure | null,
): Promise<RunCursor> {
  const dir = host.runDir(ref);
  const run = await dir.read();
  const env = await host.credentials.readEnvironment(ref.taskId).catch(() => process.env);
  // Record nothing if the pause was lifted after a step stopped for it, or if this is a late retry and the run has
  // since resumed.
  const wasPauseLifted = ending.pausedAt !== undefined && !isPaused(run);
  if (!wasPauseLifted && listSteps(run, "stop").length < number) {
    await releaseReserve(dir.path);
    await endSandboxes(dir, run.plan, env);
    await Promise.all([dir.file("trees"), dir.spareCopies].map(discardTree));
    const at = new Date().toISOString();
    const unfinishedTurns = readUnfinishedTurns(dir, run);
    const round = getLastRound(run);
    await host.record(dir, { kind: "stop", at, number, round, unfinishedTurns, ...ending, ...undelivered });
    await tryCheckpoint(host, ref);
  }
  host.release(dir);
  const stopped = await dir.read();
  await notifyOfStop(host.home, stopped, env);
  await notifyOfPr(host.home, stopped, env);
  return toCursor(ref, stopped);
}

/**
 * Applies a signal to the run in its current state. If the signal does not apply, nothing changes and the reason is
 * returned.
 */
export async function takeSignal(
  host: Host,
  ref: RunRef,
  signal: Signal,
): Promise<{ cursor: RunCursor | null; ignored: string | null }> {
  const dir = host.runDir(ref);
  if (!(await exists(dir.file("plan.json")))) {
    host.release(dir);
    return { cursor: null, ignored: "The run's directory is gone." };
  }
  const before = await dir.read();
  const edited = await withEditedBrief(ref, before, signal);
  const effect = "ignored" in edited ? edited : applySignal(before, edited, new Date().toISOString());
  const steps = "steps" in effect ? effect.steps : [];
  for (const step of steps) await host.record(dir, step);
  if (steps.length > 0) await tryCheckpoint(host, ref);
  const run = await dir.read();
  if (findCurrentStop(run)) host.release(dir);
  return { cursor: toCursor(ref, run), ignored: "ignored" in effect ? effect.ignored : null };
}

/** After a workflow is cancelled, stops its run if that is still working or would resume automatically. */
export async function recordCancel(host: Host, task: TaskRef): Promise<void> {
  const taskDir = new TaskDir(task.taskDir);
  const run = await (await taskDir.currentRun())?.read();
  const summary = (await readSyncState(host.home, task.taskId))?.halt ?? CANCELLED;
  // Something else would start the story again. An epic that is on hold does not, until it is resumed.
  const wouldRestart = task.mirrored || (task.epicId && !(await new EpicDir(host.home, task.epicId).readState()).hold);
  if (wouldRestart && (!run || getPhase(run) === "superseded")) await taskDir.blockStart(summary);
  if (!run) return;
  const cursor = toCursor(task, run);
  if (cursor.redispatchAt) await takeSignal(host, cursor.run, { id: `cancel-${cursor.stops}`, name: "pause" });
  if (findCurrentStop(run)) return;
  // A cancel that comes after the PR is too late to undo the verdict.
  const verdict = cursor.phase === "delivering" ? cursor.ending : judge(run, getStage(run).round);
  const ending: Ending = isDelivered(run) && verdict && "summary" in verdict ? verdict : { status: "failed", summary };
  await recordStop(host, cursor.run, cursor.stops + 1, ending);
}

export async function closeTask(host: Host, { taskId, taskDir, ask }: JobRef): Promise<void> {
  // Delete an embedded service's checkpoint now. No other host can take its story, and the token for the remote is
  // about to be deleted.
  if (host.credentials.areLeftByCommands)
    await host.credentials
      .readEnvironment(taskId)
      .then((env) => deleteCheckpoint(host.home, new TaskDir(taskDir), env))
      .catch(() => {});
  await host.credentials.forget(taskId);
  if (ask) await new TaskDir(taskDir).removeJobRequest(ask);
}
