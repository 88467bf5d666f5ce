import { basename, join } from "node:path";
import { resolveSettings } from "../config/rules/resolve.js";
import { exists } from "../host/files.js";
import { removeTree } from "../host/trees.js";
import type { Environment } from "../lib/environment.js";
import { formatUsd } from "../lib/text.js";
import type { Host } from "../run/context.js";
import { refusalFor } from "../run/refusal.js";
import { makeEvalTaskId } from "../run/rules/identity.js";
import { chooseSandbox } from "../sandbox/choose.js";
import type { EvalBatch, EvalEnd, Refusal, TaskRef } from "../workflows/contract.js";
import { chooseJudge } from "./auxiliary-run.js";
import { forEachCase, loadCases } from "./cases.js";
import { createEval, digestRequest, makeEvalId } from "./create.js";
import { EvalDir, ReportDir } from "./eval-dir.js";
import { compare } from "./rules/compare.js";
import { CONTROLS, listUnits } from "./rules/plan.js";
import { buildEvalReport } from "./rules/report.js";
import { sumSpending } from "./rules/sample.js";
import { readRuns } from "./sample.js";
import { ScheduleDir } from "./schedule-dir.js";
import { type EvalContext, evaluating, planTrial, toTrial } from "./trial.js";

/** A sample adds a dozen events to its eval's history. */
const BATCH = 200;

export async function nextSamples(host: Host, ref: TaskRef): Promise<EvalBatch | Refusal> {
  const context = await evaluating(host, ref);
  const { plan, reports } = context;
  const units = listUnits(plan);
  const samples = await reports.readSamples(units);
  const open = units.filter((_, index) => !samples[index]);
  const controls = open.filter(({ variant }) => variant === CONTROLS);
  const unsound = samples.flatMap((sample) =>
    sample?.variant === CONTROLS
      ? (sample.problems ?? [sample.error]).map((problem) => `The case ${sample.case}: ${problem}`)
      : [],
  );
  if (plan.kind === "resolve" && controls.length === 0 && unsound.length > 0) return { refused: unsound.join("\n") };
  const refusal =
    open.length > 0 && (await checkRules(context).catch((error: unknown) => refusalFor(error, context.env)));
  if (refusal) return refusal;

  const due: EvalBatch["due"] = [];
  for (const unit of (controls.length > 0 ? controls : open).slice(0, BATCH))
    due.push({ key: unit.key, spentUsd: sumSpending(await readRuns(toTrial(context, unit))).cost_usd });
  const spentUsd = [...samples.map((sample) => sample?.cost_usd ?? 0), ...due.map((each) => each.spentUsd)].reduce(
    (sum, usd) => sum + usd,
    0,
  );
  const { maxCostUsd, concurrency } = plan.limits;
  return { due, done: units.length - open.length, total: units.length, spentUsd, maxCostUsd, concurrency };
}

/** Every case's models, keys and sandbox, before any is paid for. */
async function checkRules(context: EvalContext): Promise<undefined> {
  const { plan, env } = context;
  await chooseJudge(context);
  if (plan.kind === "validate" || plan.kind === "rescore")
    await chooseSandbox(resolveSettings(plan.layers).settings, env);
  const firsts =
    plan.kind === "rescore"
      ? []
      : plan.cases.flatMap(
          (planned) => listUnits({ ...plan, k: 1, cases: [planned] }).find(({ variant }) => variant !== CONTROLS) ?? [],
        );
  await forEachCase(firsts, async (unit) => {
    await planTrial(toTrial(context, unit), plan.limits.maxCostUsd);
  });
  return undefined;
}

/** Writes the report, and says whether it is a drop from its schedule's last. */
export async function finishEval(host: Host, ref: TaskRef, end: EvalEnd): Promise<boolean> {
  const dir = new EvalDir(ref.taskDir);
  const dropped = (await exists(dir.work)) && (await conclude(host, dir, end));
  await host.credentials.forget(ref.taskId);
  return dropped;
}

async function conclude(host: Host, dir: EvalDir, end: EvalEnd): Promise<boolean> {
  const plan = await dir.readPlan();
  const reports = new ReportDir(plan.reportDir);
  const samples = await reports.readFinishedSamples(plan);
  const schedule = plan.schedule && new ScheduleDir(join(host.home.schedules, plan.schedule.name));
  if ("refused" in end) {
    await schedule?.recordRefusal(end.refused);
    const context = { host, env: {}, dir, reports, plan };
    const begun = await Promise.all(
      listUnits(plan)
        .slice(0, BATCH)
        .map((unit) => toTrial(context, unit).taskDir.currentRunId()),
    );
    if (!begun.some(Boolean) && samples.every(({ variant }) => variant === CONTROLS)) await dir.discard(plan);
    return false;
  }
  let dropped = false;
  if (plan.kind !== "validate" && plan.kind !== "rescore") {
    const ceiling = `It has reached its ceiling of ${formatUsd(plan.limits.maxCostUsd ?? 0)}.`;
    const outcome = {
      status: end.status,
      detail: end.status === "cost_exceeded" ? ceiling : end.detail,
      finishedAt: new Date().toISOString(),
    };
    const report = buildEvalReport(plan, samples, outcome);
    const previous = plan.schedule?.previous && (await new ReportDir(plan.schedule.previous).readReport());
    const comparison = previous && previous.kind === report.kind ? compare(previous, report) : undefined;
    dropped = comparison?.dropped ?? false;
    await reports.writeReport({ ...report, comparison });
    const failing = report.cases.flatMap(({ name, failures }) => (failures.length > 0 ? name : []));
    const detail = outcome.detail ?? (failing.length > 0 ? `FAIL: ${failing.join(", ")}` : null);
    const isMeasured = report.pooled.some((row) => row.crashed < row.samples);
    await schedule?.record(
      { status: end.status, detail, report_dir: plan.reportDir, dropped },
      isMeasured && end.status !== "infra_failed",
    );
  }
  // Nobody continues a scheduled eval: the next firing is a new one.
  if (end.status === "finished" || plan.schedule) await removeTree(dir.work);
  return dropped;
}

/** Makes the eval of one firing of a schedule. */
export async function beginScheduled(
  host: Host,
  ref: TaskRef,
  { at, salt }: { at: number; salt: string },
): Promise<TaskRef | Refusal> {
  const [schedule, name] = [new ScheduleDir(ref.taskDir), basename(ref.taskDir)];
  const id = makeEvalId(name, new Date(at), salt.slice(-4));
  const dir = EvalDir.of(host.home, id);
  let env: Environment = {};
  try {
    env = await host.credentials.readEnvironment(ref.taskId);
    const request = await schedule.readRequest();
    if (!(await exists(join(dir.path, "eval.json")))) {
      const cases = await loadCases(request);
      const previous = (await schedule.readHistory())?.finished ?? null;
      const about = {
        id,
        digest: `${digestRequest(request, cases)} ${id}`,
        reportDir: dir.path,
        rescoring: null,
        schedule: { name, previous },
      };
      await createEval(dir, { ...request, ...about }, cases, env);
    }
  } catch (error) {
    const refusal = await refusalFor(error, env);
    await schedule.recordRefusal(refusal.refused);
    return refusal;
  }
  const task = { taskId: makeEvalTaskId(id), taskDir: dir.path, host: ref.host };
  await host.credentials.copy(ref.taskId, task.taskId);
  return task;
}
