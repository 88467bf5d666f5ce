import { cp } from "node:fs/promises";
import { resolveSettings } from "../config/rules/resolve.js";
import { isDiskFull } from "../host/disk.js";
import { exists } from "../host/files.js";
import { removeTree } from "../host/trees.js";
import { getErrorMessage, InputError } from "../lib/errors.js";
import { redact, secretsIn } from "../lib/secrets.js";
import { createRun } from "../planning/create-run.js";
import type { Host } from "../run/context.js";
import type { Ending } from "../run/rules/endings.js";
import { computeCost, currentStop, headAt, listCommits, listSteps, type RunRecord } from "../run/rules/record.js";
import { readConversation } from "../run/store/reports.js";
import { recordCancel, takeSignal, toCursor } from "../stories/lifecycle.js";
import { populateJobRun } from "../stories/open-pr-job.js";
import type { RunCursor, SampleEnd, SampleRef, TurnProgress } from "../workflows/contract.js";
import { auxiliaryRunDir } from "./auxiliary-run.js";
import { ReportDir } from "./eval-dir.js";
import { judge } from "./judge.js";
import { failingProbes, problemsOfCase } from "./probes.js";
import { CONTROLS, EVAL_FORMAT } from "./rules/plan.js";
import { findCrash, halts, listSampleFindings, type Sample, sumSpending } from "./rules/sample.js";
import { planTrial, type Trial, trialAt } from "./trial.js";

type Measured = Partial<Sample>;

/** The sample's run, made or set going again. Null where it needs none. */
export async function openSample(host: Host, ref: SampleRef): Promise<RunCursor | null> {
  const trial = await trialAt(host, ref);
  const { env, taskDir, planned, variant, reports, plan } = trial;
  if (variant === CONTROLS || plan.rescoring || (await reports.readSample(ref.key))) return null;
  const task = { taskId: ref.taskId, taskDir: taskDir.path, host: ref.host };
  const current = await (await taskDir.currentRun())?.read();
  if (current) {
    const [cursor, stop] = [toCursor(task, current), currentStop(current)];
    if (!stop || !halts(current, stop)) return cursor;
    const allowedUsd = ref.leftUsd ?? resolveSettings(plan.layers).settings.maxCostUsd;
    const ceiling = allowedUsd === null ? "none" : computeCost(current).usd + allowedUsd;
    const argument = { when: stop.number, max_cost_usd: ceiling };
    return (await takeSignal(host, cursor.run, { id: `eval-${stop.number}`, name: "resume", argument })).cursor;
  }
  try {
    const wanted = await planTrial(trial, ref.leftUsd);
    const run = await createRun({ host, taskDir, env }, wanted.plan, async (context) => {
      await populateJobRun(context, wanted);
      const artifacts = trial.dir.workFor(planned.id, variant);
      if (await exists(artifacts)) await cp(artifacts, `${context.dir.artifacts(1)}/test`, { recursive: true });
    });
    return toCursor(task, run);
  } catch (error) {
    await store(trial, crashed(error));
    return null;
  }
}

/** Trouble with one case must not keep the others from a report. */
function crashed(error: unknown): Measured {
  if (!(error instanceof InputError) || isDiskFull(error)) throw error;
  return { error: getErrorMessage(error) };
}

/** Scores the sample and stores it, unless its run or its judge has to go on first. */
export async function closeSample(
  host: Host,
  ref: SampleRef,
): Promise<SampleEnd | { wait: NonNullable<TurnProgress["wait"]> }> {
  const trial = await trialAt(host, ref);
  let sample = await trial.reports.readSample(ref.key);
  if (!sample) {
    const measured = await measure(trial).catch(crashed);
    if ("wait" in measured) return measured;
    if ("halt" in measured) {
      const { status, summary } = measured.halt;
      const halt =
        status === "cost_exceeded" ? { status, detail: null } : { status: "infra_failed" as const, detail: summary };
      return { costUsd: sumSpending(await readRuns(trial)).cost_usd, halt };
    }
    sample = await store(trial, measured);
  }
  await Promise.all([removeTree(trial.taskDir.path), removeTree(auxiliaryRunDir(trial).path)]);
  return { costUsd: sample.cost_usd, halt: null };
}

async function measure(
  trial: Trial,
): Promise<Measured | { halt: Ending } | { wait: NonNullable<TurnProgress["wait"]> }> {
  const { host, env, planned, variant, plan, reports, key } = trial;
  const { spec } = planned;
  if (variant === CONTROLS) return { problems: await problemsOfCase(trial) };
  if (plan.rescoring && spec.kind === "review") {
    const stored = await new ReportDir(plan.rescoring.dir).readSample(`${planned.id}/${variant}`);
    return judge(trial, spec.expected, stored?.findings ?? []);
  }
  const dir = await trial.taskDir.currentRun();
  const run = await dir?.read();
  const stop = run && currentStop(run);
  if (!dir || !stop) throw new Error(`The run of ${key} has not stopped.`);
  if (halts(run, stop)) return { halt: stop };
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
  const holds = async (commit: string, label: string) => (await failingProbes(trial, git, commit, label)).length === 0;
  const first = listCommits(run).length > 0 ? await holds(headAt(run, 1), "first") : null;
  const last = first === null || headAt(run) === headAt(run, 1) ? first : await holds(headAt(run), "last");
  return { resolution: { status: stop.status, first, last } };
}

export async function readRuns(trial: Trial): Promise<RunRecord[]> {
  const auxiliary = auxiliaryRunDir(trial);
  const dirs = [await trial.taskDir.currentRun(), (await exists(auxiliary.file("plan.json"))) ? auxiliary : undefined];
  return Promise.all(dirs.flatMap((dir) => dir?.read() ?? []));
}

async function store(trial: Trial, measured: Measured): Promise<Sample> {
  const { planned, variant, index, key, env } = trial;
  const error = typeof measured.error === "string" ? redact(measured.error, secretsIn(env)) : null;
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
  const { taskDir } = await trialAt(host, ref);
  await recordCancel(host, { taskId: ref.taskId, taskDir: taskDir.path, host: ref.host });
}
