import { basename } from "node:path";
import { resolveSettings } from "../config/rules/resolve.js";
import { exists } from "../host/files.js";
import { removeTree } from "../host/trees.js";
import type { Environment } from "../lib/environment.js";
import { formatUsd } from "../lib/text.js";
import type { Host } from "../run/context.js";
import { toRefusal } from "../run/refusal.js";
import { makeEvalTaskId } from "../run/rules/identity.js";
import { chooseSandbox } from "../sandbox/choose.js";
import type { EvalBatch, EvalEnd, Refusal, TaskRef } from "../workflows/contract.js";
import { chooseJudge } from "./auxiliary-run.js";
import { forEachCase, loadCases } from "./cases.js";
import { createEval, digestRequest, makeEvalId } from "./create.js";
import { EvalDir, ReportDir } from "./eval-dir.js";
import { compare } from "./rules/compare.js";
import { hasReport, isControl, listSampleUnits, listUnits } from "./rules/plan.js";
import { buildEvalReport } from "./rules/report.js";
import { sumField } from "./rules/sample.js";
import { readSpentUsd } from "./sample.js";
import { ScheduleDir } from "./schedule-dir.js";
import { type EvalContext, planTrial, readEvalContext, toTrial } from "./trial.js";

/** How many samples a workflow takes between checks of its history's size. Each adds about a dozen events. */
const BATCH_SIZE = 200;

/** Returns the next batch of samples that have no result yet, or the reason why the eval cannot run. */
export async function nextSamples(host: Host, ref: TaskRef): Promise<EvalBatch | Refusal> {
  const context = await readEvalContext(host, ref);
  const { plan, reports } = context;
  const units = listUnits(plan);
  const samples = await reports.readSamples(units);
  const finished = samples.filter((sample) => sample !== undefined);
  const pending = units.filter((_, index) => !samples[index]);
  const controls = pending.filter(isControl);
  const caseProblems = finished
    .filter(isControl)
    .flatMap(({ case: id, problems, error }) => (problems ?? [error]).map((problem) => `The case ${id}: ${problem}`));
  if (plan.kind === "resolve" && controls.length === 0 && caseProblems.length > 0)
    return { refused: caseProblems.join("\n") };
  try {
    if (pending.length > 0) await requireRunnable(context);
  } catch (error) {
    return toRefusal(error, context.env);
  }

  const due: EvalBatch["due"] = [];
  for (const unit of (controls.length > 0 ? controls : pending).slice(0, BATCH_SIZE))
    due.push({ key: unit.key, spentUsd: await readSpentUsd(toTrial(context, unit)) });
  const spentUsd = sumField(finished, "cost_usd") + sumField(due, "spentUsd");
  const { maxCostUsd, concurrency } = plan.limits;
  return { due, done: finished.length, total: units.length, spentUsd, maxCostUsd, concurrency };
}

/** Checks the models, keys and sandbox of every case before any sample is paid for. */
async function requireRunnable(context: EvalContext): Promise<void> {
  const { plan, env } = context;
  await chooseJudge(context);
  if (hasReport(plan)) {
    const firstSamples = plan.cases.flatMap((planned) => listSampleUnits({ ...plan, k: 1, cases: [planned] })[0] ?? []);
    await forEachCase(firstSamples, (unit) => planTrial(toTrial(context, unit), plan.limits.maxCostUsd));
  } else await chooseSandbox(resolveSettings(plan.layers).settings, env);
}

/** Writes the report and cleans up. Returns whether the eval did significantly worse than its schedule's previous one. */
export async function finishEval(host: Host, ref: TaskRef, end: EvalEnd): Promise<boolean> {
  const dir = new EvalDir(ref.taskDir);
  let dropped = false;
  // The working folder is gone if an earlier attempt of this activity has done the work.
  if (await exists(dir.work)) {
    const plan = await dir.readPlan();
    const schedule = plan.schedule && ScheduleDir.of(host.home, plan.schedule.name);
    const context = { host, env: {}, dir, reports: new ReportDir(plan.reportDir), plan };
    if ("refused" in end) {
      await schedule?.recordRefusal(end.refused);
      await discardIfUnstarted(context);
    } else {
      if (hasReport(plan)) dropped = await writeReport(context, schedule, end);
      // A scheduled eval is never continued, because the schedule starts a new one next time.
      if (end.status === "finished" || schedule) await removeTree(dir.work);
    }
  }
  await host.credentials.forget(ref.taskId);
  return dropped;
}

async function discardIfUnstarted(context: EvalContext): Promise<void> {
  const { dir, reports, plan } = context;
  const firstBatch = listUnits(plan).slice(0, BATCH_SIZE);
  const runIds = await Promise.all(firstBatch.map((unit) => toTrial(context, unit).taskDir.currentRunId()));
  if (!runIds.some(Boolean) && (await reports.readFinishedSamples(plan)).every(isControl)) await dir.discard(plan);
}

async function writeReport(
  { plan, reports }: EvalContext,
  schedule: ScheduleDir | null,
  { status, detail }: Exclude<EvalEnd, Refusal>,
): Promise<boolean> {
  const atCeiling = `It has reached its ceiling of ${formatUsd(plan.limits.maxCostUsd ?? 0)}.`;
  const report = buildEvalReport(plan, await reports.readFinishedSamples(plan), {
    status,
    detail: status === "cost_exceeded" ? atCeiling : detail,
    finishedAt: new Date().toISOString(),
  });
  const previous = plan.schedule?.previous && (await new ReportDir(plan.schedule.previous).readReport());
  const comparison = previous && previous.kind === report.kind ? compare(previous, report) : undefined;
  await reports.writeReport({ ...report, comparison });

  const dropped = comparison?.dropped ?? false;
  const failing = report.cases.filter(({ failures }) => failures.length > 0).map(({ name }) => name);
  const summary = report.detail ?? (failing.length > 0 ? `FAIL: ${failing.join(", ")}` : null);
  const isBaseline = status !== "infra_failed" && report.pooled.some((row) => row.crashed < row.samples);
  await schedule?.record({ status, detail: summary, report_dir: plan.reportDir, dropped }, isBaseline);
  return dropped;
}

/** Creates the eval for one firing of a schedule. */
export async function beginScheduled(
  host: Host,
  ref: TaskRef,
  { at, salt }: { at: number; salt: string },
): Promise<TaskRef | Refusal> {
  const schedule = new ScheduleDir(ref.taskDir);
  const name = basename(ref.taskDir);
  const id = makeEvalId(name, new Date(at), salt.slice(-4));
  const dir = EvalDir.of(host.home, id);
  let env: Environment = {};
  try {
    env = await host.credentials.readEnvironment(ref.taskId);
    const request = await schedule.readRequest();
    if (!(await dir.hasPlan())) {
      const cases = await loadCases(request);
      const previous = (await schedule.readHistory())?.finished ?? null;
      const fields = {
        id,
        digest: `${digestRequest(request, cases)} ${id}`,
        reportDir: dir.path,
        rescoring: null,
        schedule: { name, previous },
      };
      await createEval(dir, { ...request, ...fields }, cases, { home: host.home, env });
    }
  } catch (error) {
    const refusal = await toRefusal(error, env);
    await schedule.recordRefusal(refusal.refused);
    return refusal;
  }
  const task = { taskId: makeEvalTaskId(id), taskDir: dir.path, host: ref.host };
  await host.credentials.copy(ref.taskId, task.taskId);
  return task;
}
