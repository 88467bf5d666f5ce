import { basename, join, resolve } from "node:path";
import { count } from "../../config/rules/values.js";
import { forEachCase, loadCase } from "../../evals/cases.js";
import { ReportDir, renderPage } from "../../evals/eval-dir.js";
import type { EvalPlan, PlannedCase } from "../../evals/rules/plan.js";
import { buildEvalReport } from "../../evals/rules/report.js";
import { findDrift, flips, keyOfSample, type Rescored, takeMajority } from "../../evals/rules/rescore.js";
import type { Judgement, Sample } from "../../evals/rules/sample.js";
import { toJson } from "../../host/files.js";
import { replaceFile } from "../../host/replace-file.js";
import { InputError } from "../../lib/errors.js";
import type { SettingsOptions } from "../request.js";
import type { WorkflowSender } from "../task-sender.js";
import type { FollowOptions } from "./follow.js";
import { openEval } from "./open.js";
import { buildEvalRequest, flagged, type JudgeOptions, type LimitOptions, resolveLimits } from "./request.js";

/** By default nothing is spent: the stored judgements stand. `judge` or `judgeRepeats` asks a judge again. */
export interface RescoreOptions extends SettingsOptions, LimitOptions, JudgeOptions, FollowOptions {
  judgeRepeats?: number | undefined;
  casesDir?: string | undefined;
  allowChangedCases?: boolean | undefined;
  /** In place of rescore.json in the report directory. */
  out?: string | undefined;
  /** Asks no judge and writes nothing. */
  dryRun?: boolean | undefined;
}

export type RescoreResult = Rescored & { out: string | null; judge_turns: number };

export async function rescore(sender: WorkflowSender, folder: string, options: RescoreOptions): Promise<RescoreResult> {
  const reports = new ReportDir(resolve(folder));
  const stored = await reports.readPlan();
  if (stored.kind === "validate" || stored.kind === "rescore")
    throw new InputError(`${reports.path} holds no samples to score.`);
  const asks = options.judge ?? (options.judgeRepeats ?? options.judgeTool ?? options.judgeModel) !== undefined;
  if (asks && stored.kind !== "review") throw new InputError(`A ${stored.kind} eval has no judge.`);
  const repeats = asks ? flagged("--judge-repeats", count(1, 25), options.judgeRepeats, 1) : 0;
  const cases = await forEachCase(stored.cases, (planned) => asItIsNow(planned, options));
  const changed = cases.flatMap(({ id, fingerprint }, index) =>
    fingerprint === stored.cases[index]?.fingerprint ? [] : id,
  );
  const [before, taken] = await Promise.all([reports.readReport(), reports.readFinishedSamples(stored)]);

  const keys = asks ? taken.flatMap((sample) => (sample.findings?.length ? keyOfSample(sample) : [])) : [];
  const asked =
    asks && !options.dryRun
      ? await askJudge(sender, { dir: reports.path, keys }, cases, { ...options, k: repeats })
      : undefined;
  const judge = options.judge === false ? null : (asked?.judge ?? stored.judge);
  const plan: EvalPlan = {
    ...stored,
    cases,
    judge,
    reportDir: reports.path,
    limits: resolveLimits(options, stored.limits),
  };
  const outcome = {
    status: before?.status ?? "interrupted",
    detail: before ? before.detail : "It has no report yet, and may still be at work.",
    finishedAt: new Date().toISOString(),
  };
  const answersOn = (sample: Sample) => asked?.answers.get(keyOfSample(sample)) ?? [];
  const usable = (judgement: Judgement | undefined) => (judgement?.matches ? judgement : undefined);
  const scored = (choose: (answers: Judgement[]) => Judgement | undefined) =>
    buildEvalReport(
      plan,
      taken.map((sample) => ({ ...sample, judgement: usable(choose(answersOn(sample))) ?? sample.judgement })),
      outcome,
    );
  const report = scored(takeMajority);
  const result = {
    report,
    changed_cases: changed,
    drift: findDrift(before, report),
    judge: asked
      ? {
          repeats,
          cost_usd: asked.costUsd,
          flips: taken.filter((sample) => flips(answersOn(sample))).map(keyOfSample),
          spread: Array.from(
            { length: repeats },
            (_, repeat) => scored((answers) => answers[repeat]).pooled[0]?.rates.catch?.rate ?? null,
          ),
        }
      : null,
  };
  const out = options.dryRun ? null : resolve(options.out ?? join(reports.path, "rescore.json"));
  if (out)
    await Promise.all([
      replaceFile(out, toJson(result)),
      replaceFile(`${out.replace(/\.json$/, "")}.html`, await renderPage(report, undefined)),
    ]);
  return { ...result, out, judge_turns: keys.length * repeats };
}

async function asItIsNow(planned: PlannedCase, { casesDir, allowChangedCases }: RescoreOptions): Promise<PlannedCase> {
  const dir = casesDir === undefined ? planned.dir : resolve(casesDir, basename(planned.dir));
  const now = await loadCase(planned.spec.kind, dir).catch((error: unknown) => {
    if (!(error instanceof InputError)) throw error;
    if (allowChangedCases && /no such file/.test(error.message)) return planned;
    throw new InputError(`The case ${planned.id}: ${error.message} If the cases have moved, pass --cases-dir.`);
  });
  if (now.fingerprint !== planned.fingerprint && !allowChangedCases)
    throw new InputError(
      `The case ${planned.id} has changed since its samples were taken. To score them by it as it is now, pass --allow-changed-cases.`,
    );
  const bodies = ({ spec }: Pick<PlannedCase, "spec">) =>
    JSON.stringify(spec.kind === "triage" && spec.finding.map(({ id }) => id));
  if (bodies(now) !== bodies(planned))
    throw new InputError(
      `The case ${planned.id} has other findings than those that were sorted, and needs a new eval.`,
    );
  return { ...planned, ...now, id: planned.id };
}

async function askJudge(
  sender: WorkflowSender,
  rescoring: NonNullable<EvalPlan["rescoring"]>,
  cases: readonly PlannedCase[],
  options: RescoreOptions & { k: number },
) {
  const request = await buildEvalRequest("rescore", { ...options, judge: true }, sender.env);
  const run = await openEval(sender, request, cases, { rescoring });
  const { status, detail } = await run.follow(options);
  if (status !== "finished")
    throw new Error(
      `The judge has not finished (${status}). ${detail ?? "Raise --max-cost-usd."} The same command continues it.`,
    );
  const taken = await run.dir.readFinishedSamples(run.plan);
  const answers = new Map<string, Judgement[]>();
  for (const { case: id, variant, judgement = { of: "", judge: "", matches: null } } of taken)
    answers.set(`${id}/${variant}`, [...(answers.get(`${id}/${variant}`) ?? []), judgement]);
  return { answers, judge: request.judge, costUsd: taken.reduce((sum, { cost_usd }) => sum + cost_usd, 0) };
}
