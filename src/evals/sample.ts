import { cp } from "node:fs/promises";
import { resolveSettings } from "../config/rules/resolve.js";
import { isDiskFull } from "../host/disk.js";
import { exists } from "../host/files.js";
import { removeTree } from "../host/trees.js";
import { getErrorMessage, InputError } from "../lib/errors.js";
import { listSecrets, redact } from "../lib/secrets.js";
import { createRun } from "../planning/create-run.js";
import type { Host } from "../run/context.js";
import type { Ending } from "../run/rules/endings.js";
import { computeCost, findCurrentStop, getHead, listCommits, listSteps, type RunRecord } from "../run/rules/record.js";
import { readConversation } from "../run/store/reports.js";
import { recordCancel, takeSignal, toCursor } from "../stories/lifecycle.js";
import { populateJobRun } from "../stories/open-pr-job.js";
import type { RunCursor, SampleEnd, SampleRef } from "../workflows/contract.js";
import { getAuxiliaryRunDir } from "./auxiliary-run.js";
import { ReportDir } from "./eval-dir.js";
import { judge, type Wait } from "./judge.js";
import { findCaseProblems, findFailingProbes } from "./probes.js";
import { CONTROLS, EVAL_FORMAT } from "./rules/plan.js";
import { findCrash, haltsEval, listSampleFindings, type Sample, sumSpending } from "./rules/sample.js";
import { planTrial, readTrial, type Trial } from "./trial.js";

type Measured = Partial<Sample>;

/** Creates the sample's run, or resumes it. Returns null if the sample needs no run. */
export async function openSample(host: Host, ref: SampleRef): Promise<RunCursor | null> {
  const trial = await readTrial(host, ref);
  const { env, taskDir, planned, variant, reports, plan } = trial;
  if (variant === CONTROLS || plan.rescoring || (await reports.readSample(ref.key))) return null;
  const task = { taskId: ref.taskId, taskDir: taskDir.path, host: ref.host };
  const current = await (await taskDir.currentRun())?.read();
  if (current) {
    const cursor = toCursor(task, current);
    const stop = findCurrentStop(current);
    if (!stop || !haltsEval(current, stop)) return cursor;
    const allowedUsd = ref.leftUsd ?? resolveSettings(plan.layers).settings.maxCostUsd;
    const ceiling = allowedUsd === null ? "none" : computeCost(current).usd + allowedUsd;
    const argument = { when: stop.number, max_cost_usd: ceiling };
    return (await takeSignal(host, cursor.run, { id: `eval-${stop.number}`, name: "resume", argument })).cursor;
  }
  try {
    const wanted = await planTrial(trial, ref.leftUsd);
    const run = await createRun({ host, taskDir, env }, wanted.plan, async (context) => {
      await populateJobRun(context, wanted);
      const { lessons = [] } = planned;
      if (lessons.length > 0)
        await host.record(context.dir, {
          kind: "lessons",
          at: new Date().toISOString(),
          round: 0,
          try: 0,
          lessons,
          notices: [],
        });
      const artifacts = trial.dir.getWorkPath(planned.id, variant);
      if (await exists(artifacts)) await cp(artifacts, `${context.dir.artifacts(1)}/test`, { recursive: true });
    });
    return toCursor(task, run);
  } catch (error) {
    await storeSample(trial, toCrash(error));
    return null;
  }
}

/** Records a problem with one case as a crashed sample, so that the other cases still get a report. */
function toCrash(error: unknown): Measured {
  if (!(error instanceof InputError) || isDiskFull(error)) throw error;
  return { error: getErrorMessage(error) };
}

/** Scores and stores the sample, unless its judge has to wait or the whole eval has to stop. */
export async function closeSample(host: Host, ref: SampleRef): Promise<SampleEnd | Wait> {
  const trial = await readTrial(host, ref);
  let sample = await trial.reports.readSample(ref.key);
  if (!sample) {
    const measured = await measure(trial).catch(toCrash);
    if ("wait" in measured) return measured;
    if ("halt" in measured) {
      const { status, summary } = measured.halt;
      const halt =
        status === "cost_exceeded" ? { status, detail: null } : { status: "infra_failed" as const, detail: summary };
      return { costUsd: await readSpentUsd(trial), halt };
    }
    sample = await storeSample(trial, measured);
  }
  await Promise.all([removeTree(trial.taskDir.path), removeTree(getAuxiliaryRunDir(trial).path)]);
  return { costUsd: sample.cost_usd, halt: null };
}

async function measure(trial: Trial): Promise<Measured | { halt: Ending } | Wait> {
  const { host, env, planned, variant, plan, reports, key } = trial;
  const { spec } = planned;
  if (variant === CONTROLS) return { problems: await findCaseProblems(trial) };
  if (plan.rescoring && spec.kind === "review") {
    const stored = await new ReportDir(plan.rescoring.dir).readSample(`${planned.id}/${variant}`);
    return judge(trial, spec.expected, stored?.findings ?? []);
  }
  const dir = await trial.taskDir.currentRun();
  const run = await dir?.read();
  const stop = run && findCurrentStop(run);
  if (!dir || !stop) throw new Error(`The run of ${key} has not stopped.`);
  if (haltsEval(run, stop)) return { halt: stop };
  await reports.write(`${key}.md`, await readConversation(dir, run));
  const error = findCrash(run);
  if (error !== null) return { error };
  if (spec.kind === "triage") return { verdicts: listSteps(run, "triage")[0]?.verdicts ?? [] };
  if (spec.kind === "review") {
    const findings = listSampleFindings(run);
    if (!plan.judge || findings.length === 0) return { findings };
    const judged = await judge(trial, spec.expected, findings);
    return "judgement" in judged ? { findings, ...judged } : judged;
  }
  const { git } = (await host.createRunContext(dir, run.plan, env)).repo;
  const passesProbes = async (commit: string, label: string) =>
    (await findFailingProbes(trial, git, commit, label)).length === 0;
  const first = listCommits(run).length > 0 ? await passesProbes(getHead(run, 1), "first") : null;
  const last = first === null || getHead(run) === getHead(run, 1) ? first : await passesProbes(getHead(run), "last");
  return { resolution: { status: stop.status, first, last } };
}

export async function readSpentUsd(trial: Trial): Promise<number> {
  return sumSpending(await readRuns(trial)).cost_usd;
}

/** Reads the sample's run and its auxiliary run, as far as they exist. */
async function readRuns(trial: Trial): Promise<RunRecord[]> {
  const auxiliary = getAuxiliaryRunDir(trial);
  const dirs = [await trial.taskDir.currentRun(), (await exists(auxiliary.file("plan.json"))) ? auxiliary : undefined];
  return Promise.all(dirs.flatMap((dir) => dir?.read() ?? []));
}

async function storeSample(trial: Trial, measured: Measured): Promise<Sample> {
  const { planned, variant, index, key, env } = trial;
  const error = typeof measured.error === "string" ? redact(measured.error, listSecrets(env)) : null;
  const sample: Sample = {
    format: EVAL_FORMAT,
    case: planned.id,
    variant,
    index,
    ...sumSpending(await readRuns(trial)),
    ...measured,
    error,
  };
  await trial.reports.write(`${key}.json`, sample);
  return sample;
}

export async function cancelSample(host: Host, ref: SampleRef): Promise<void> {
  const { taskDir } = await readTrial(host, ref);
  await recordCancel(host, { taskId: ref.taskId, taskDir: taskDir.path, host: ref.host });
}
