import { basename } from "node:path";
import { Checkout } from "../git/checkout.js";
import type { Environment } from "../lib/environment.js";
import { InputError } from "../lib/errors.js";
import type { Planned } from "../planning/project-rules.js";
import { planJob } from "../pull-requests/plan-job.js";
import { makeClaimId } from "../pull-requests/rules/comment-threads.js";
import type { JobRequest, OpenThread } from "../pull-requests/rules/job.js";
import { requirePrJob } from "../pull-requests/rules/outcome.js";
import type { Host } from "../run/context.js";
import { TaskDir } from "../run/store/task-dir.js";
import type { SampleRef } from "../workflows/contract.js";
import { EvalDir, ReportDir } from "./eval-dir.js";
import { buildCaseLayers } from "./rules/layers.js";
import { type EvalPlan, listUnits, type Unit } from "./rules/plan.js";

/** Settings that make a sample wait out a usage limit of up to two weeks, and not give up. */
export const PATIENT = { maxPauseMinutes: 20_160 };

export interface EvalContext {
  host: Host;
  env: Environment;
  dir: EvalDir;
  reports: ReportDir;
  plan: EvalPlan;
}

/** Everything that the activities need to take one sample. */
export interface Trial extends EvalContext, Unit {
  /** The folder of the sample's run. */
  taskDir: TaskDir;
}

export async function readEvalContext(
  host: Host,
  { taskId, taskDir }: Pick<SampleRef, "taskId" | "taskDir">,
): Promise<EvalContext> {
  const dir = new EvalDir(taskDir);
  const [plan, env] = await Promise.all([dir.readPlan(), host.credentials.readEnvironment(taskId)]);
  return { host, env, dir, plan, reports: new ReportDir(plan.reportDir) };
}

export function toTrial(context: EvalContext, unit: Unit): Trial {
  return { ...context, ...unit, taskDir: new TaskDir(context.dir.getWorkPath(unit.key, "run")) };
}

export async function readTrial(host: Host, ref: SampleRef): Promise<Trial> {
  const context = await readEvalContext(host, ref);
  const unit = listUnits(context.plan).find(({ key }) => key === ref.key);
  if (!unit) throw new InputError(`The eval has no sample ${ref.key}.`);
  return toTrial(context, unit);
}

/** Makes the same plan as `review` or `converge` would, with the change taken from the case. */
export async function planTrial(
  { dir, env, plan: evaluation, planned, variant, taskDir }: Trial,
  leftUsd: number | null,
): Promise<Planned> {
  const { id, spec, story, changes } = planned;
  const { base = "", head = "", fork = "" } = changes[variant] ?? {};
  const checkout = new Checkout(dir.getWorkPath(id), env);
  const request: JobRequest = {
    taskId: basename(taskDir.path),
    repo: checkout.path,
    layers: buildCaseLayers(evaluation, spec),
    story,
    criteria: null,

    kind: spec.kind === "review" ? "review" : "converge",
    source: spec.kind === "resolve" ? "conflicts" : "panel",
    target: { kind: "range", base, head },
    base: null,
    publish: false,
    resolveOnly: false,
    expect: { repo: null, head: null, base: null },
  };
  const about = { pr: null, headRef: "feature", head, baseRef: "main", baseTip: base, behind: fork !== base };
  const change = { about, forkPoint: fork, origin: undefined, hosted: undefined };
  const rules = spec.kind === "triage" ? "one-turn" : undefined;
  const { plan, gate } = await planJob(request, { checkout, change, ask: "eval", ordinal: 1, rules }, env);
  const claims = (spec.kind === "triage" ? spec.finding : []).map(
    ({ author, path, line, body }, index): OpenThread => ({
      id: makeClaimId(index),
      keys: [],
      thread: "",
      url: "",
      author,
      path: path || null,
      line: line || null,
      text: `${author}: ${body}`,
    }),
  );
  const job = {
    ...requirePrJob(plan),
    ...(claims.length > 0 && { source: "comments" as const, intake: false, claims, reviewFrom: head }),
  };
  // If the eval has no cost limit, each sample has the usual limit of one run.
  const maxCostUsd = leftUsd ?? plan.settings.maxCostUsd;
  const kind = { name: "eval-sample" as const, job, measures: spec.kind };
  return { gate, plan: { ...plan, kind, settings: { ...plan.settings, ...PATIENT, maxCostUsd } } };
}
