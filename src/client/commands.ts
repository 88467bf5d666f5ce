import { isDeepStrictEqual } from "node:util";
import type { Tool } from "../engines/rules/agents.js";
import { describeMove } from "../fleet/rules/checkpoint.js";
import { reachRemote } from "../forges/remote.js";
import { Checkout } from "../git/checkout.js";
import type { Environment } from "../lib/environment.js";
import { InputError } from "../lib/errors.js";
import { findCorrectedModels } from "../run/rules/corrected-models.js";
import type { SignalName } from "../run/rules/endings.js";
import { findPrJob, type StoryRequest } from "../run/rules/plan.js";
import { buildRecord, findCurrentStop, getEpoch, listSteps, type RunRecord } from "../run/rules/record.js";
import { applySignal, isDeliveredInPart, type SignalArgument } from "../run/rules/signals.js";
import { findCeilingEnding } from "../run/rules/verdict.js";
import { RunDir } from "../run/store/run-dir.js";
import { TaskDir } from "../run/store/task-dir.js";
import { isUnbuilt } from "../sandbox/rules/choice.js";
import { readEditedDraft } from "../trackers/edited-brief.js";
import type { TaskRef } from "../workflows/contract.js";
import { type RunSnapshot, readSnapshot } from "./report.js";

// The commands that the client sends to a run's workflow. Each names the run and the stop it answers, so that it cannot answer a later one.

export interface RunCommand {
  name: SignalName;
  argument: SignalArgument;
  /** It is sent as a signal and not as an Update, since it may have to wait for as long as the run is being prepared. */
  needsNoAnswer?: true;
}

export interface ResumeOptions {
  /** To the dispute or the question. The coder and the reviewers all get it. */
  answer?: string | undefined;
  /** More rounds, after those that it has had. */
  rounds?: number | undefined;
  /** The limits over the whole run. */
  maxRounds?: number | undefined;
  /** Null is no ceiling. */
  maxCostUsd?: number | null | undefined;
  /** Replaces the model that was refused or, if none was, every model on that tool. */
  models?: Partial<Record<Tool, string>> | undefined;
  /** False ends with a local branch. */
  openPr?: boolean | undefined;
  /** The branch that its PR is opened against. */
  base?: string | undefined;
  /** For a run that is held for its brief review: the text to approve, in place of the draft. */
  addendum?: string | undefined;
  /** Another Docker image, for the rest of the run. */
  image?: string | undefined;
  /** More hosts that its sandboxes may reach. */
  allowHosts?: string[] | undefined;
  /** The story as it should now be read. It reaches the agents as an answer does. */
  description?: string | undefined;
}

export interface DeliverOptions {
  /** False leaves a local branch. */
  openPr?: boolean | undefined;
  base?: string | undefined;
  /** False leaves the PR unwatched and, on a tracker, raises no PR gate. */
  gate?: boolean | undefined;
}

/** A command that the run would ignore. */
export class RefusedError extends InputError {
  constructor(
    message: string,
    readonly run: RunSnapshot,
    /** The same, without what to type at a command line. */
    readonly reason = message,
  ) {
    super(message);
  }
}

export class NotAStoryError extends RefusedError {}

/** Lifts a pause, and does nothing else. */
export const UNPAUSE: RunCommand = { name: "resume", argument: { when: "paused" }, needsNoAnswer: true };

export function buildCommand({ record }: RunSnapshot, name: SignalName, argument: SignalArgument = {}): RunCommand {
  const when = name === "pause" || name === "steer" ? undefined : (findCurrentStop(record)?.number ?? "working");
  return { name, argument: { run_id: record.plan.runId, when, ...argument } };
}

/** What a resume says, as far as that can be told without the run. */
export function buildResumeArgument(options: ResumeOptions): SignalArgument {
  const { rounds, maxRounds, maxCostUsd, models, openPr, base, image, description, addendum } = options;
  const said = [options.answer ?? [], description === undefined ? [] : `The story now reads:\n\n${description}`].flat();
  return {
    answer: said.length > 0 ? said.join("\n\n") : undefined,
    rounds,
    models,
    allow_hosts: options.allowHosts,

    max_rounds: maxRounds,
    max_cost_usd: maxCostUsd === null ? "none" : maxCostUsd,
    open_pr: openPr,
    base,
    image,
    addendum,
  };
}

export async function buildResumeCommand(
  run: RunSnapshot,
  options: ResumeOptions,
  env: Environment,
): Promise<RunCommand> {
  const { base, image } = options;
  const addendum = options.addendum ?? (await readEditedDraft(new TaskDir(new RunDir(run.dir).taskPath), run.record));
  const description = options.description?.trim() === run.record.plan.story.text ? undefined : options.description;
  const command = buildCommand(run, "resume", buildResumeArgument({ ...options, addendum, description }));
  simulateCommand(run, command);
  await requireBase(run, base, env);
  if (image === undefined) return command;
  const { chooseSandbox } = await import("../sandbox/choose.js");
  const { ensureDefaultImage } = await import("../sandbox/docker/image.js");
  const found = await chooseSandbox({ sandbox: "docker", image }, env);
  const chosen = isUnbuilt(found) ? await ensureDefaultImage(env, () => {}) : found;
  return { ...command, argument: { ...command.argument, ...("imageId" in chosen && { image_id: chosen.imageId }) } };
}

/** None for a run that has been delivered as far as it can be. */
export async function buildDeliverCommand(
  run: RunSnapshot,
  { openPr = true, base, gate }: DeliverOptions,
  env: Environment,
): Promise<RunCommand | undefined> {
  const { plan } = run.record;
  if (run.phase === "delivered" && !(openPr && isDeliveredInPart(run.record, gate ?? true))) return undefined;
  if (new RunDir(run.dir).pruned)
    throw new RefusedError(`Run ${plan.runId} has been pruned. Its branch is ${plan.branch} in ${plan.repo}.`, run);
  const command = buildCommand(run, "deliver", { open_pr: openPr, base, gate });
  simulateCommand(run, command);
  await requireBase(run, base, env);
  return command;
}

/** The forge would refuse a base that it lacks, but only after the push. */
async function requireBase(run: RunSnapshot, base: string | undefined, env: Environment): Promise<void> {
  const { plan } = run.record;
  if (base === undefined || base === plan.base.branch) return;
  const { origin } = await reachRemote(new Checkout(plan.repo, env), env, { openPr: false, known: plan.forge });
  if (origin && !(await origin.upstream.readHead(base)))
    throw new RefusedError(`origin has no branch "${base}". Check --base.`, run);
}

/** The run as the command would leave it. Throws if the workflow would ignore it, so that a refusal needs no server. */
export function simulateCommand(run: RunSnapshot, command: RunCommand): RunRecord {
  const { plan, steps } = run.record;
  const effect = applySignal(run.record, { id: "", ...command }, new Date().toISOString());
  if ("steps" in effect) return buildRecord(plan, [...steps, ...effect.steps]);
  const message = [`Cannot ${command.name} ${plan.runId}.`, effect.ignored, adviseAfterRefusal(run, command) ?? []];
  throw new RefusedError(message.flat().join(" "), run, effect.ignored);
}

function adviseAfterRefusal({ record, result, phase }: RunSnapshot, { name }: RunCommand): string | undefined {
  const { runId, taskId } = record.plan;
  if (!result)
    return name === "resume" || name === "steer"
      ? undefined
      : `Wait for it to stop, or run: story-develop cancel ${runId}`;
  if (phase !== "waiting")
    return findPrJob(record.plan) ? undefined : `To develop the story again: story-develop redevelop ${taskId}`;
  return name === "resume" && findCeilingEnding(record) ? "Give one with --max-cost-usd." : undefined;
}

export function answersStop(command: RunCommand | undefined): command is RunCommand {
  return typeof command?.argument.when === "number";
}

/**
 * Whether the stop that a command answers has been decided as the command asks, by this command or by one that says the
 * same. Throws if a different answer came first, or if the story has moved to another host.
 */
export async function isAnswered(task: TaskRef, before: RunSnapshot, command: RunCommand): Promise<boolean> {
  const now = await readSnapshot(new RunDir(before.dir)).catch(() => undefined);
  // The run has been deleted since, so there is nothing left to answer.
  if (!now) return true;
  // A host that finds its story gone abandons its own copy, which is nobody's answer.
  const owner = (await new TaskDir(task.taskDir).readCustody())?.host ?? task.host;
  if (owner !== task.host) throw new RefusedError(describeMove(owner), now);
  const epoch = getEpoch(before.record);
  const decision = listSteps(now.record, "decision")[epoch];
  if (!decision) return false;
  // As it is stored, without what is undefined.
  const said = (run: RunRecord): unknown[] =>
    listSteps(run, "order")
      .filter((step) => step.epoch === epoch)
      .map(({ text, terms }) => JSON.parse(JSON.stringify({ text, terms })));
  const heard = said(now.record);
  const isHeard = said(simulateCommand(before, command)).every((words) =>
    heard.some((each) => isDeepStrictEqual(each, words)),
  );
  if (decision.choice === command.name && isHeard) return true;
  const reason = `Another answer, ${decision.choice}, reached the run first, so this one was not taken.`;
  throw new RefusedError(`Cannot ${command.name} ${before.record.plan.runId}. ${reason}`, now, reason);
}

/** What the same `run` command does about a run: nothing, if it has stopped on a verdict or is over. */
export function buildContinueCommand(run: RunSnapshot, request: Pick<StoryRequest, "layers">): RunCommand | undefined {
  const stop = findCurrentStop(run.record);
  if (!stop) return UNPAUSE;
  if (run.phase !== "waiting") return undefined;
  if (stop.status === "approved") return buildCommand(run, "deliver", { open_pr: run.record.plan.settings.openPr });
  if (stop.status !== "infra_failed" && stop.status !== "interrupted") return undefined;
  return buildCommand(run, "resume", { models: findCorrectedModels(run.record, request) });
}
