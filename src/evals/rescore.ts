import { basename, join, resolve } from "node:path";
import { count } from "../config/rules/values.js";
import { toJson } from "../host/files.js";
import { replaceFile } from "../host/replace-file.js";
import { InputError } from "../lib/errors.js";
import { forEachCase, loadCase } from "./cases.js";
import { ReportDir, renderPage } from "./eval-dir.js";
import type { OpenEval } from "./open.js";
import { parseFlag, resolveLimits, type ScoringOptions } from "./request.js";
import { type EvalPlan, hasReport, type PlannedCase, toSampleKey } from "./rules/plan.js";
import { buildEvalReport } from "./rules/report.js";
import { answersDisagree, findDrift, groupAnswers, type Rescored, takeMajority } from "./rules/rescore.js";
import { type Judgement, type Sample, sumField } from "./rules/sample.js";

/** By default the stored judgements are used and nothing is spent. Any of the judge's options asks a judge again. */
export interface RescoreSettings extends ScoringOptions {
  judgeRepeats?: number | undefined;
  allowChangedCases?: boolean | undefined;
  /** The file to write, instead of rescore.json in the report directory. */
  out?: string | undefined;
  /** Asks no judge and writes nothing. */
  dryRun?: boolean | undefined;
}

export type RescoreResult = Rescored & { out: string | null; judge_turns: number };

/** Runs, to its end, an eval in which a judge reads each of the named samples `repeats` times. */
type RunJudge = (cases: PlannedCase[], rescoring: EvalPlan["rescoring"], repeats: number) => Promise<OpenEval>;

/** Scores a report's samples again, against the cases as they are now. */
export async function rescore(folder: string, options: RescoreSettings, runJudge: RunJudge): Promise<RescoreResult> {
  const reports = new ReportDir(resolve(folder));
  const stored = await reports.readPlan();
  if (!hasReport(stored)) throw new InputError(`${reports.path} holds no samples to score.`);
  const asksJudge = options.judge ?? (options.judgeRepeats ?? options.judgeTool ?? options.judgeModel) !== undefined;
  if (asksJudge && stored.kind !== "review") throw new InputError(`A ${stored.kind} eval has no judge.`);
  const repeats = asksJudge ? (parseFlag("--judge-repeats", count(1, 25), options.judgeRepeats) ?? 1) : 0;
  const cases = await forEachCase(stored.cases, (planned) => reloadCase(planned, options));
  const changed = cases.filter(({ fingerprint }, index) => fingerprint !== stored.cases[index]?.fingerprint);
  const [before, samples] = await Promise.all([reports.readReport(), reports.readFinishedSamples(stored)]);

  const keys = asksJudge ? samples.filter(({ findings }) => findings?.length).map(toSampleKey) : [];
  const judging =
    asksJudge && !options.dryRun ? await runJudge(cases, { dir: reports.path, keys }, repeats) : undefined;
  const judgeSamples = (await judging?.dir.readFinishedSamples(judging.plan)) ?? [];
  const answers = groupAnswers(judgeSamples);
  const getAnswers = (sample: Sample) => answers.get(toSampleKey(sample)) ?? [];

  const plan: EvalPlan = {
    ...stored,
    cases,
    judge: options.judge === false ? null : (judging?.plan.judge ?? stored.judge),
    reportDir: reports.path,
    limits: resolveLimits(options, stored.limits),
  };
  const outcome = {
    status: before?.status ?? "interrupted",
    detail: before ? before.detail : "It has no report yet, and may still be at work.",
    finishedAt: new Date().toISOString(),
  };
  /** A sample keeps its stored judgement unless `choose` gives it a usable new one. */
  function score(choose: (answers: Judgement[]) => Judgement | undefined) {
    const rejudged = samples.map((sample) => {
      const judgement = choose(getAnswers(sample));
      return judgement?.matches ? { ...sample, judgement } : sample;
    });
    return buildEvalReport(plan, rejudged, outcome);
  }
  const getCatchRate = (repeat: number) => score((answers) => answers[repeat]).pooled[0]?.rates.catch?.rate ?? null;
  const judge = judging && {
    repeats,
    cost_usd: sumField(judgeSamples, "cost_usd"),
    flips: samples.filter((sample) => answersDisagree(getAnswers(sample))).map(toSampleKey),
    spread: Array.from({ length: repeats }, (_, repeat) => getCatchRate(repeat)),
  };
  const report = score(takeMajority);
  const drift = findDrift(before, report);
  const result = { report, changed_cases: changed.map(({ id }) => id), drift, judge: judge ?? null };
  const out = options.dryRun ? null : resolve(options.out ?? join(reports.path, "rescore.json"));
  if (out) {
    await replaceFile(out, toJson(result));
    await replaceFile(`${out.replace(/\.json$/, "")}.html`, await renderPage(report, undefined));
  }
  return { ...result, out, judge_turns: keys.length * repeats };
}

/** Reads a case from disk again. Throws if it has changed in a way that the options do not allow. */
async function reloadCase(
  planned: PlannedCase,
  { casesDir, allowChangedCases }: RescoreSettings,
): Promise<PlannedCase> {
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
  const listFindingIds = ({ spec }: Pick<PlannedCase, "spec">) =>
    JSON.stringify(spec.kind === "triage" && spec.finding.map(({ id }) => id));
  if (listFindingIds(now) !== listFindingIds(planned))
    throw new InputError(
      `The case ${planned.id} has other findings than those that were sorted, and needs a new eval.`,
    );
  return { ...planned, ...now, id: planned.id };
}
