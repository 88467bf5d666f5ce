import { readFile, stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import { loadCases } from "../../evals/cases.js";
import { EvalDir, ReportDir, renderPage, type StoredReport } from "../../evals/eval-dir.js";
import { type AddedCase, addFromFix, type FixOptions } from "../../evals/from-fix.js";
import { CASE_KINDS, type CaseKind } from "../../evals/rules/case.js";
import { type Comparison, compare } from "../../evals/rules/compare.js";
import { type EvalRequest, listUnits } from "../../evals/rules/plan.js";
import { type EvalReport, reportSchema } from "../../evals/rules/report.js";
import { exists } from "../../host/files.js";
import { replaceFile } from "../../host/replace-file.js";
import { removeTree } from "../../host/trees.js";
import { getErrorMessage, InputError } from "../../lib/errors.js";
import { externalTemporal } from "../../service/external.js";
import type { WorkflowSender } from "../task-sender.js";
import type { FollowOptions } from "./follow.js";
import { openEval } from "./open.js";
import { type EvalPreview, previewEval } from "./preview.js";
import { buildEvalRequest, type EvalOptions } from "./request.js";
import { type RescoreOptions, type RescoreResult, rescore } from "./rescore.js";
import { type EvalSchedule, parseTimes, Schedules, type When } from "./schedules.js";

export interface Validation {
  /** `probes` is how many the case has. With no problem it is sound. */
  cases: { name: string; kind: CaseKind; probes: number; problems: string[] }[];
  exit_code: number;
}

/** Benchmarks of the panel, of triage and of conflict resolution. */
export class EvalClient {
  private readonly schedules: Schedules;

  constructor(private readonly sender: WorkflowSender) {
    this.schedules = new Schedules(sender);
  }

  /** Runs an eval to its report. One that is unfinished, and measures the same thing, is continued. */
  async run(kind: CaseKind, options: EvalOptions & FollowOptions = {}): Promise<StoredReport> {
    const run = await this.open(kind, options);
    await run.follow(options);
    const report = await new ReportDir(run.plan.reportDir).readReport();
    if (!report) throw new Error(`${run.plan.reportDir} has lost its report. The same command writes it again.`);
    return report;
  }

  /** The same, returning once it is under way. */
  async start(kind: CaseKind, options: EvalOptions = {}): Promise<{ id: string; report_dir: string }> {
    const run = await this.open(kind, options);
    await run.send("resume");
    return { id: run.plan.id, report_dir: run.plan.reportDir };
  }

  /** Builds the cases and counts the samples. It starts nothing. */
  async preview(kind: CaseKind, options: EvalOptions = {}): Promise<EvalPreview> {
    return this.previewEval(await buildEvalRequest(kind, options, this.sender.env));
  }

  /** Runs each case's visible tests and its probes, in the sandbox. No model is called. */
  async validate(options: EvalOptions & FollowOptions & { kind?: CaseKind | undefined } = {}): Promise<Validation> {
    const request = await buildEvalRequest(
      "validate",
      options,
      this.sender.env,
      options.kind ? [options.kind] : CASE_KINDS,
    );
    const run = await openEval(this.sender, request, await loadCases(request));
    const { status, detail } = await run.follow(options);
    if (status !== "finished") throw new Error(`The validation has not finished (${status}). ${detail}`);
    const samples = await run.dir.readSamples(listUnits(run.plan));
    await removeTree(run.dir.path);
    const cases = run.plan.cases.map(({ id: name, spec }, index) => ({
      name,
      kind: spec.kind,
      probes: "probe" in spec ? spec.probe.length : 0,
      problems: samples[index]?.problems ?? [samples[index]?.error ?? "It was not checked."],
    }));
    return { cases, exit_code: cases.some(({ problems }) => problems.length > 0) ? 1 : 0 };
  }

  rescore(reportDir: string, options: RescoreOptions = {}): Promise<RescoreResult> {
    return rescore(this.sender, reportDir, options);
  }

  /** Each is a report directory, an eval's id, or a report.json or rescore.json. */
  async compare(before: string, after: string, { html }: { html?: string | undefined } = {}): Promise<Comparison> {
    const comparison = compare(await this.reportAt(before), await this.reportAt(after));
    if (html) await replaceFile(html, await renderPage(undefined, comparison));
    return comparison;
  }

  addFromFix(options: FixOptions): Promise<AddedCase> {
    return addFromFix({ ...options, casesDir: options.casesDir && resolve(options.casesDir) }, this.sender.env);
  }

  async schedule(name: string, kind: CaseKind, options: EvalOptions & When): Promise<EvalSchedule> {
    parseTimes(options);
    const request = await buildEvalRequest(kind, options, this.sender.env);
    const { problems } = await this.previewEval(request);
    if (problems.length > 0) throw new InputError(problems.join("\n"));
    return this.schedules.create(name, request, options);
  }

  listSchedules(): Promise<EvalSchedule[]> {
    return this.schedules.list();
  }

  deleteSchedule(name: string): Promise<void> {
    return this.schedules.delete(name);
  }

  private async open(kind: CaseKind, options: EvalOptions) {
    const request = await buildEvalRequest(kind, options, this.sender.env);
    return openEval(this.sender, request, await loadCases(request), options);
  }

  private previewEval(request: EvalRequest): Promise<EvalPreview> {
    const { env } = this.sender;
    // An external worker has keys of its own.
    return previewEval(request, env, { keys: !externalTemporal(env) });
  }

  private async reportAt(name: string): Promise<EvalReport> {
    try {
      const path = (await exists(name)) || /[/.]/.test(name) ? name : EvalDir.of(this.sender.home, name).path;
      const stored = JSON.parse(
        await readFile((await stat(path)).isDirectory() ? join(path, "report.json") : path, "utf8"),
      );
      const { data } = reportSchema.safeParse(stored?.report ?? stored);
      if (!data) throw new Error("it has other fields");
      return data;
    } catch (error) {
      throw new InputError(`${name} is not an eval's report (${getErrorMessage(error)}). Give its report directory.`);
    }
  }
}
