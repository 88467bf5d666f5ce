import { readdir, readFile, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { exists, readJson, readJsonIfWhole, toJson, unlessMissing } from "../host/files.js";
import type { Home } from "../host/home.js";
import { getPackageFile } from "../host/package.js";
import { replaceFile } from "../host/replace-file.js";
import { removeTree } from "../host/trees.js";
import { digest } from "../lib/digest.js";
import { getErrorMessage, InputError } from "../lib/errors.js";
import type { Comparison } from "./rules/compare.js";
import { fillPage } from "./rules/page.js";
import { type EvalPlan, evalPlanSchema, listUnits, type Unit } from "./rules/plan.js";
import { type EvalReport, reportSchema } from "./rules/report.js";
import { type Sample, sampleSchema } from "./rules/sample.js";

/**
 * This file marks an eval whose result no command has shown yet. Repeating the command then continues or reports that
 * eval, and does not pay for a new one.
 */
export const UNCOLLECTED = ".uncollected";

export type StoredReport = EvalReport & { comparison?: Comparison | undefined };
const storedSchema = reportSchema.extend({ comparison: z.custom<Comparison>().optional() });

export async function renderPage(report: EvalReport | undefined, comparison: Comparison | undefined): Promise<string> {
  return fillPage(await readFile(getPackageFile("evals/report.html"), "utf8"), report, comparison);
}

/**
 * An eval's results: its plan, one file for each sample, and the report computed from them. The folder can be moved.
 */
export class ReportDir {
  constructor(readonly path: string) {}

  hasPlan(): Promise<boolean> {
    return exists(join(this.path, "eval.json"));
  }

  async readPlan(): Promise<EvalPlan> {
    const plan = await readJson(join(this.path, "eval.json"), evalPlanSchema);
    if (!plan) throw new InputError(`${this.path} is not an eval's report directory: it has no eval.json.`);
    return plan;
  }

  writePlan(plan: EvalPlan): Promise<void> {
    return this.write("eval.json", plan);
  }

  /** A half-written sample counts as missing, so it is taken again. */
  readSample(key: string): Promise<Sample | undefined> {
    return readJsonIfWhole(join(this.path, `${key}.json`), sampleSchema);
  }

  /** Reads 100 files at a time, to stay under the limit on open files. */
  async readSamples(units: readonly Unit[]): Promise<(Sample | undefined)[]> {
    const samples: (Sample | undefined)[] = [];
    for (let from = 0; from < units.length; from += 100)
      samples.push(...(await Promise.all(units.slice(from, from + 100).map(({ key }) => this.readSample(key)))));
    return samples;
  }

  async readFinishedSamples(plan: EvalPlan): Promise<Sample[]> {
    return (await this.readSamples(listUnits(plan))).filter((sample) => sample !== undefined);
  }

  async write(name: string, content: string | object): Promise<void> {
    await replaceFile(join(this.path, name), typeof content === "string" ? content : toJson(content));
  }

  readReport(): Promise<StoredReport | undefined> {
    return readJsonIfWhole(join(this.path, "report.json"), storedSchema);
  }

  async writeReport(report: StoredReport): Promise<void> {
    for (const row of report.cases) await this.write(`${row.name}/summary.json`, row);
    await this.write("report.html", await renderPage(report, report.comparison));
    await this.write("report.json", report);
  }
}

/** An eval's folder in the state directory. It is also the report directory, unless `--report-dir` names another. */
export class EvalDir extends ReportDir {
  static of(home: Home, id: string): EvalDir {
    return new EvalDir(join(home.evals, id));
  }

  /** Lists the evals whose result no command has shown yet, newest first. */
  static async uncollected(home: Home): Promise<EvalDir[]> {
    const dirs = ((await unlessMissing(readdir(home.evals))) ?? []).sort().map((id) => EvalDir.of(home, id));
    const open = await Promise.all(
      dirs.map(async (dir) => (await exists(join(dir.path, UNCOLLECTED))) && dir.hasPlan()),
    );
    return dirs.filter((_, index) => open[index]).reverse();
  }

  async markCollected(): Promise<void> {
    await rm(join(this.path, UNCOLLECTED), { force: true });
  }

  get work(): string {
    return join(this.path, ".work");
  }

  /**
   * A working folder. Its name is a hash because a sandbox can read its mounts' paths, which must not reveal the case
   * or the variant.
   */
  getWorkPath(...names: string[]): string {
    return join(this.work, digest(names));
  }

  /** Deletes an eval that was refused before it spent anything, leaving its report directory empty again. */
  async discard({ reportDir, cases }: EvalPlan): Promise<void> {
    for (const { id } of cases) await removeTree(join(reportDir, id));
    await rm(join(reportDir, "eval.json"), { force: true });
    await removeTree(this.path);
  }
}

/** Reads a report, given its report directory, its eval's id, or a report.json or rescore.json file. */
export async function findReport(home: Home, name: string): Promise<EvalReport> {
  try {
    const path = (await exists(name)) || /[/.]/.test(name) ? name : EvalDir.of(home, name).path;
    const file = (await stat(path)).isDirectory() ? join(path, "report.json") : path;
    const stored = JSON.parse(await readFile(file, "utf8"));
    const { data } = reportSchema.safeParse(stored?.report ?? stored);
    if (!data) throw new Error("it has other fields");
    return data;
  } catch (error) {
    throw new InputError(`${name} is not an eval's report (${getErrorMessage(error)}). Give its report directory.`);
  }
}
