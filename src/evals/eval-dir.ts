import { readdir, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { exists, readJson, readJsonIfWhole, toJson, unlessMissing } from "../host/files.js";
import type { Home } from "../host/home.js";
import { packageFile } from "../host/package.js";
import { replaceFile } from "../host/replace-file.js";
import { removeTree } from "../host/trees.js";
import { digest } from "../lib/digest.js";
import { InputError } from "../lib/errors.js";
import type { Comparison } from "./rules/compare.js";
import { fillPage } from "./rules/page.js";
import { type EvalPlan, evalPlanSchema, listUnits, type Unit } from "./rules/plan.js";
import { type EvalReport, reportSchema } from "./rules/report.js";
import { type Sample, sampleSchema } from "./rules/sample.js";

/** Marks an eval whose end no command has seen. The same command then gets its report, and does not pay for another. */
export const UNCOLLECTED = ".uncollected";

export type StoredReport = EvalReport & { comparison?: Comparison | undefined };
const storedSchema = reportSchema.extend({ comparison: z.custom<Comparison>().optional() });

export async function renderPage(report: EvalReport | undefined, comparison: Comparison | undefined): Promise<string> {
  return fillPage(await readFile(packageFile("evals/report.html"), "utf8"), report, comparison);
}

/** What an eval found: its plan, a file for each sample, and the report that is a fold over them. It can be moved. */
export class ReportDir {
  constructor(readonly path: string) {}

  async readPlan(): Promise<EvalPlan> {
    const plan = await readJson(join(this.path, "eval.json"), evalPlanSchema);
    if (!plan) throw new InputError(`${this.path} is not an eval's report directory: it has no eval.json.`);
    return plan;
  }

  async writePlan(plan: EvalPlan): Promise<void> {
    await replaceFile(join(this.path, "eval.json"), toJson(plan));
  }

  /** One that is half written counts as not taken. */
  readSample(key: string): Promise<Sample | undefined> {
    return readJsonIfWhole(join(this.path, `${key}.json`), sampleSchema);
  }

  async readSamples(units: readonly Unit[]): Promise<(Sample | undefined)[]> {
    const samples: (Sample | undefined)[] = [];
    for (let from = 0; from < units.length; from += 100)
      samples.push(...(await Promise.all(units.slice(from, from + 100).map(({ key }) => this.readSample(key)))));
    return samples;
  }

  async readFinishedSamples(plan: EvalPlan): Promise<Sample[]> {
    return (await this.readSamples(listUnits(plan))).flatMap((sample) => sample ?? []);
  }

  async write(name: string, content: string | object): Promise<void> {
    await replaceFile(join(this.path, name), typeof content === "string" ? content : toJson(content));
  }

  readReport(name = "report.json"): Promise<StoredReport | undefined> {
    return readJsonIfWhole(join(this.path, name), storedSchema);
  }

  async writeReport(report: StoredReport): Promise<void> {
    for (const row of report.cases) await this.write(`${row.name}/summary.json`, row);
    await this.write("report.html", await renderPage(report, report.comparison));
    await this.write("report.json", report);
  }
}

/** An eval's folder in the state directory. It is its report directory too, unless another was asked for. */
export class EvalDir extends ReportDir {
  static of(home: Home, id: string): EvalDir {
    return new EvalDir(join(home.evals, id));
  }

  /** The newest first. */
  static async uncollected(home: Home): Promise<EvalDir[]> {
    const dirs = ((await unlessMissing(readdir(home.evals))) ?? []).sort().map((id) => EvalDir.of(home, id));
    const open = await Promise.all(
      dirs.map(async (dir) => (await exists(join(dir.path, UNCOLLECTED))) && exists(join(dir.path, "eval.json"))),
    );
    return dirs.filter((_, index) => open[index]).reverse();
  }

  async collect(): Promise<void> {
    await rm(join(this.path, UNCOLLECTED), { force: true });
  }

  get work(): string {
    return join(this.path, ".work");
  }

  /** Its name says nothing of the case or the variant, since a sandbox can read the paths of its mounts. */
  workFor(...names: string[]): string {
    return join(this.work, digest(names));
  }

  /** For one that was refused before anything was spent. A report directory was empty when it was taken. */
  async discard({ reportDir, cases }: EvalPlan): Promise<void> {
    for (const { id } of cases) await removeTree(join(reportDir, id));
    await rm(join(reportDir, "eval.json"), { force: true });
    await removeTree(this.path);
  }
}
