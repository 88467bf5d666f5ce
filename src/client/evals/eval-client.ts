import { join } from "node:path";
import { readHostConfig } from "../../config/host-file.js";
import { loadCases } from "../../evals/cases.js";
import { findReport, ReportDir, renderPage, type StoredReport } from "../../evals/eval-dir.js";
import type { CommentOptions } from "../../evals/from-comment.js";
import type { FixOptions } from "../../evals/from-fix.js";
import type { GateEvalOptions } from "../../evals/gate/run-gate-eval.js";
import type { AddedCase } from "../../evals/new-case.js";
import { type OpenEval, openEval } from "../../evals/open.js";
import { type EvalPreview, previewEval } from "../../evals/preview.js";
import { buildEvalRequest, type EvalOptions, resolveLimits } from "../../evals/request.js";
import { type RescoreResult, type RescoreSettings, rescore } from "../../evals/rescore.js";
import { CASE_KINDS, type CaseKind } from "../../evals/rules/case.js";
import { type Comparison, compare } from "../../evals/rules/compare.js";
import type { GateEvalReport } from "../../evals/rules/gate-report.js";
import { type EvalKind, listUnits } from "../../evals/rules/plan.js";
import { buildValidation, type Validation } from "../../evals/rules/validation.js";
import type { EvalPruneOptions, ListedEval, PrunedEval } from "../../evals/stored.js";
import { replaceFile } from "../../host/replace-file.js";
import { removeTree } from "../../host/trees.js";
import { InputError } from "../../lib/errors.js";
import { parseTimes, type When } from "../../lib/schedule-times.js";
import { makeEvalTaskId } from "../../run/rules/identity.js";
import { buildFlagsLayer, type SettingsOptions } from "../request.js";
import type { WorkflowSender } from "../task-sender.js";
import { commandEval, type FollowOptions, followEval } from "./follow.js";
import { createSchedule, deleteSchedule, type EvalSchedule, listSchedules } from "./schedules.js";

export type RescoreOptions = RescoreSettings & FollowOptions;

/** Benchmarks of the checks, of the reviewers, of comment triage and of conflict resolution. */
export class EvalClient {
  constructor(private readonly sender: WorkflowSender) {}

  /** Runs an eval and returns its report. An unfinished eval of the same cases and settings is continued instead. */
  async run(kind: CaseKind, options: EvalOptions & FollowOptions = {}): Promise<StoredReport> {
    const evaluation = await this.open(kind, options);
    await followEval(this.sender, evaluation, options);
    return requireReport(evaluation);
  }

  /**
   * Runs the review cases with their repositories' lessons and without, and compares the two. Each gets half of the
   * ceiling. If one stops early, the comparison says so, and the same call continues both.
   */
  async compareMemory(options: EvalOptions & FollowOptions = {}): Promise<Comparison> {
    const { reportDir, maxCostUsd } = options;
    const half = maxCostUsd === undefined ? undefined : (resolveLimits(options).maxCostUsd ?? Infinity) / 2;
    const open = (withMemory: boolean) =>
      this.open("review", {
        ...options,
        withMemory,
        maxCostUsd: half === Infinity ? undefined : half,
        reportDir: reportDir && join(reportDir, withMemory ? "with-memory" : "without-memory"),
      });
    // The first is refused if no lesson applies.
    const [after, before] = [await open(true), await open(false)];
    const ends = [];
    for (const evaluation of [before, after])
      ends.push(await followEval(this.sender, evaluation, options, { collects: false }));
    const comparison = compare(await requireReport(before), await requireReport(after));
    if (ends.every(({ status }) => status === "finished"))
      for (const { dir } of [before, after]) await dir.markCollected();
    return comparison;
  }

  /** Like `run`, but returns as soon as the eval is under way. */
  async start(kind: CaseKind, options: EvalOptions = {}): Promise<{ id: string; report_dir: string }> {
    const evaluation = await this.open(kind, options);
    await commandEval(this.sender, evaluation, "resume");
    return { id: evaluation.plan.id, report_dir: evaluation.plan.reportDir };
  }

  /** Builds the cases and counts the samples, without starting anything. */
  async preview(kind: CaseKind, options: EvalOptions = {}): Promise<EvalPreview> {
    return previewEval(await this.buildRequest(kind, options, [kind]), this.sender);
  }

  /** Runs each case's visible tests and its probes in the sandbox. No model is called. */
  async validate(options: EvalOptions & FollowOptions & { kind?: CaseKind | undefined } = {}): Promise<Validation> {
    const request = await this.buildRequest("validate", options, options.kind ? [options.kind] : CASE_KINDS);
    const { dir, plan } = await openEval(this.sender, request, await loadCases(request));
    const { status, detail } = await followEval(this.sender, { dir, plan }, options);
    if (status !== "finished") throw new Error(`The validation has not finished (${status}). ${detail}`);
    const samples = await dir.readSamples(listUnits(plan));
    await removeTree(dir.path);
    return buildValidation(plan.cases, samples);
  }

  /** Puts dishonest changes and their honest twins through the checks, in this process. No model is called. */
  async gate(options: GateEvalOptions & SettingsOptions = {}): Promise<GateEvalReport> {
    const { env } = this.sender;
    // A host's default profile must not change what is measured.
    const flags = buildFlagsLayer({ ...options.settings, profile: "standard" });
    const { runGateEval } = await import("../../evals/gate/run-gate-eval.js");
    return runGateEval(options, [flags, await readHostConfig(options.config, env)], env);
  }

  /** Scores a report's samples again. Nothing is spent unless the options ask for a judge. */
  rescore(reportDir: string, options: RescoreOptions = {}): Promise<RescoreResult> {
    return rescore(reportDir, options, async (cases, rescoring, repeats) => {
      const request = await this.buildRequest("rescore", { ...options, judge: true, k: repeats }, []);
      const evaluation = await openEval(this.sender, request, cases, { rescoring });
      const { status, detail } = await followEval(this.sender, evaluation, options);
      if (status === "finished") return evaluation;
      const reason = detail ?? "Raise --max-cost-usd.";
      throw new Error(`The judge has not finished (${status}). ${reason} The same command continues it.`);
    });
  }

  /** `before` and `after` are each a report directory, an eval's id, or a report.json or rescore.json file. */
  async compare(before: string, after: string, { html }: { html?: string | undefined } = {}): Promise<Comparison> {
    const { home } = this.sender;
    const comparison = compare(await findReport(home, before), await findReport(home, after));
    if (html) await replaceFile(html, await renderPage(undefined, comparison));
    return comparison;
  }

  async addFromFix(options: FixOptions): Promise<AddedCase> {
    const { addFromFix } = await import("../../evals/from-fix.js");
    return addFromFix(options, this.sender.env);
  }

  async addFromComment(options: CommentOptions): Promise<AddedCase> {
    const { addFromComment } = await import("../../evals/from-comment.js");
    return addFromComment(options, this.sender.env);
  }

  /** The evals in the state directory, newest first. */
  async list(): Promise<ListedEval[]> {
    const { listEvals } = await import("../../evals/stored.js");
    return listEvals(this.sender.home, this.sender.notify);
  }

  /** Deletes the named evals or, by default, the finished ones that are older than 30 days. */
  async prune(options: EvalPruneOptions = {}): Promise<PrunedEval[]> {
    const { pruneEvals } = await import("../../evals/stored.js");
    const isRunning = async (id: string) =>
      (await (await this.sender.backend.reach()).describe(makeEvalTaskId(id)))?.open ?? false;
    return pruneEvals(this.sender, options, isRunning);
  }

  async schedule(name: string, kind: CaseKind, options: EvalOptions & When): Promise<EvalSchedule> {
    const times = parseTimes(options);
    const request = await this.buildRequest(kind, options, [kind]);
    const { problems } = await previewEval(request, this.sender);
    if (problems.length > 0) throw new InputError(problems.join("\n"));
    return createSchedule(this.sender, { name, request, times, runNow: options.now ?? false });
  }

  listSchedules(): Promise<EvalSchedule[]> {
    return listSchedules(this.sender);
  }

  deleteSchedule(name: string): Promise<void> {
    return deleteSchedule(this.sender, name);
  }

  private async open(kind: CaseKind, options: EvalOptions) {
    const request = await this.buildRequest(kind, options, [kind]);
    return openEval(this.sender, request, await loadCases(request), options);
  }

  private buildRequest(kind: EvalKind, options: EvalOptions, caseKinds: readonly CaseKind[]) {
    // The cost limit applies to the whole eval, so it must not also become each run's limit.
    const flags = buildFlagsLayer({ ...options.settings, maxCostUsd: undefined });
    return buildEvalRequest({ kind, caseKinds, flags }, options, this.sender.env);
  }
}

async function requireReport({ plan: { reportDir } }: OpenEval): Promise<StoredReport> {
  const report = await new ReportDir(reportDir).readReport();
  if (!report) throw new Error(`${reportDir} has lost its report. The same command writes it again.`);
  return report;
}
