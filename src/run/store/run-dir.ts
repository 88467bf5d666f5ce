import { readdir, readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { z } from "zod";
import { CODER } from "../../engines/rules/agents.js";
import { readJson, readJsonIfWhole, TornFileError, toJson, unlessMissing, writeOnce } from "../../host/files.js";
import { replaceFile } from "../../host/replace-file.js";
import { InputError } from "../../lib/errors.js";
import { type Toolchain, toolchainSchema } from "../../toolchains/rules/toolchain.js";
import { type Plan, planSchema } from "../rules/plan.js";
import { getPicturesFolder } from "../rules/preview.js";
import { buildRecord, type RunRecord } from "../rules/record.js";
import type { ResultPaths } from "../rules/result.js";
import { buildState, type RunSummary, runSummarySchema } from "../rules/state.js";
import { canBeRedone, getStepName, padNumber, type Step, stepSchema } from "../rules/steps.js";

/** The suffix of a pruned run's directory. */
export const PRUNED = ".pruned";

export function getHandoffFileName(round: number, role: string): string {
  return `round_${padNumber(round)}_${role === CODER ? "coder_done" : `review_${role}`}.md`;
}

/** One run's directory, the record of what happened. The plan and the steps never change, so each is read once. */
export class RunDir {
  private plan: Plan | undefined;
  private readonly steps = new Map<string, Step>();

  constructor(readonly path: string) {}

  file(...parts: string[]): string {
    return join(this.path, ...parts);
  }

  get taskPath(): string {
    return dirname(this.path);
  }

  /** Whether `prune` has deleted everything but the plan, the steps and state.json. */
  get pruned(): boolean {
    return this.path.endsWith(PRUNED);
  }

  get paths(): ResultPaths {
    return { worktree: this.file("worktree"), conversation: this.file("conversation.md"), prText: this.file("pr.md") };
  }

  /** This file marks a finished run whose work tree has been cleaned up. */
  get worktreeDeleted(): string {
    return this.file("worktree.deleted");
  }

  /** The copies of the tree that the run's checks have finished with, and that later ones can be made from. */
  get spareCopies(): string {
    return this.file("spare-copies");
  }

  /** The log of every request that the run's agents have made to a model. */
  get usageFile(): string {
    return this.file("usage.jsonl");
  }

  /** A role's HOME, which holds its session from turn to turn. */
  agentHome(role: string): string {
    return this.file("agents", role === CODER ? CODER : `review-${role}`);
  }

  /** What a round's checks left for the reviewers, in a folder for each check. */
  artifacts(round: number): string {
    return this.file("artifacts", `round_${padNumber(round)}`);
  }

  /** The pictures and the recordings of a round's preview. */
  pictures(round: number): string {
    return this.file(getPicturesFolder(round));
  }

  /** The coder's Playwright scripts. It writes this folder, and they stay from round to round. */
  get walks(): string {
    return this.file("walks");
  }

  /** The prompt, logs and exit status of one sandboxed process. */
  job(name: string): string {
    return this.file("jobs", name);
  }

  async writePlan(plan: Plan): Promise<void> {
    await replaceFile(this.file("plan.json"), toJson(plan));
    this.plan = plan;
  }

  /** The plan as it was first written, without the operator's later changes. */
  async readPlan(): Promise<Plan> {
    this.plan ??= await readJson(this.file("plan.json"), planSchema);
    if (!this.plan) throw new Error(`${this.path} is not a run directory: it has no plan.json.`);
    return this.plan;
  }

  /** Stores the tools that were found for the run on this host. */
  async writeToolchain(toolchain: Toolchain): Promise<void> {
    await replaceFile(this.file("toolchain.json"), toJson(toolchain));
  }

  async readToolchain(): Promise<Toolchain> {
    return (await readJson(this.file("toolchain.json"), toolchainSchema)) ?? [];
  }

  /** Reads the run. Steps in `next` are included as if they had been recorded. */
  async read(...next: Step[]): Promise<RunRecord> {
    const plan = await this.readPlan();
    const torn = new Map<string, TornFileError>();
    for (const name of (await unlessMissing(readdir(this.file("steps")))) ?? []) {
      if (!name.endsWith(".json") || this.steps.has(name)) continue;
      try {
        const step = await readJson(this.file("steps", name), stepSchema);
        if (step) this.steps.set(name, step);
      } catch (error) {
        if (!(error instanceof TornFileError)) throw error;
        torn.set(name, error);
      }
    }
    const steps = [...this.steps.values()];
    for (const [name, { message }] of torn) {
      if (!canBeRedone(name, steps))
        throw new InputError(
          `${message} Later steps rest on it, so restore it. The run's commits are on ${plan.branch}.`,
        );
    }
    return buildRecord(plan, [...steps, ...next]);
  }

  /** A stopped run's summary is read from state.json, which is much quicker than reading its steps. */
  async readSummary(): Promise<RunSummary> {
    // One that an earlier version wrote lacks some fields.
    const stored = runSummarySchema.safeParse(await readJsonIfWhole(this.file("state.json"), z.unknown())).data;
    // What a working run is doing can change with no step to record it.
    return stored?.status ? stored : runSummarySchema.parse(buildState(await this.read(), "", Date.now()));
  }

  async has(step: Step): Promise<boolean> {
    return (await readJsonIfWhole(this.stepFile(step), stepSchema)) !== undefined;
  }

  /** Stores a step. An existing file for the step is kept, unless it is damaged. */
  async record(step: Step): Promise<void> {
    const created = await writeOnce(this.stepFile(step), toJson(step));
    if (!created && !(await this.has(step))) await replaceFile(this.stepFile(step), toJson(step));
  }

  private stepFile(step: Step): string {
    return this.file("steps", `${getStepName(step)}.json`);
  }

  async writeHandoff(round: number, role: string, text: string): Promise<void> {
    await replaceFile(this.file("handoff", getHandoffFileName(round, role)), text);
  }

  async readHandoff(round: number, role: string): Promise<string | undefined> {
    return unlessMissing(readFile(this.file("handoff", getHandoffFileName(round, role)), "utf8"));
  }
}
