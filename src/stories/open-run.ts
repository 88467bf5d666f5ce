import { randomUUID } from "node:crypto";
import { CancelledFailure, Context } from "@temporalio/activity";
import { saveCheckpoint, tryCheckpoint } from "../fleet/checkpoint.js";
import { describeMove } from "../fleet/rules/checkpoint.js";
import type { PullRequest } from "../forges/forge.js";
import { throwIfCancelled } from "../host/cancellation.js";
import { isDiskFull } from "../host/disk.js";
import type { Environment } from "../lib/environment.js";
import { getErrorMessage, InputError, isLastingInputError } from "../lib/errors.js";
import { recallForStory } from "../memory/recall.js";
import { notifyOfStop } from "../notifiers/run-notices.js";
import { createRun, populateRun } from "../planning/create-run.js";
import { leaveJobRequest } from "../pull-requests/leave-job-request.js";
import { buildOutcome } from "../pull-requests/rules/outcome.js";
import { ParentsConflictError } from "../pull-requests/stacks/plan-stack.js";
import { readJobEnd } from "../pull-requests/watch.js";
import type { Host, RunContext } from "../run/context.js";
import { withoutSecrets } from "../run/known-secrets.js";
import { getPhase } from "../run/rules/record.js";
import { EpicDir } from "../run/store/epic-dir.js";
import { TaskDir } from "../run/store/task-dir.js";
import { getTracker } from "../trackers/index.js";
import { consumeLabel, refreshRequest } from "../trackers/tracked-request.js";
import type { ConflictJobEnd, ConflictToResolve, Refusal, RunCursor, TaskRef } from "../workflows/contract.js";
import { saveIssueImages } from "./issue-images.js";
import { toCursor } from "./lifecycle.js";
import { planRun } from "./plan-run.js";

/**
 * How many polls retry a failure that may be temporary. It is limited because an origin that cannot be fetched from may
 * be down, but may also have the wrong key.
 */
const MAX_TRIES = 30;

/**
 * Returns the story's current run, or creates one. Anything that the operator must fix is refused here, before money is
 * spent. `lastJob` is the job that has just worked on a conflict between the story's parents.
 */
export async function openRun(
  host: Host,
  task: TaskRef,
  lastJob?: ConflictJobEnd,
): Promise<RunCursor | Refusal | ConflictToResolve> {
  const taskDir = new TaskDir(task.taskDir);
  const dir = await taskDir.currentRun();
  const owner = dir && (await tryCheckpoint(host, { ...task, runId: (await dir.readPlan()).runId }));
  if (owner) return { refused: describeMove(owner) };
  const current = await dir?.read();
  if (current && getPhase(current) !== "superseded") return toCursor(task, current);

  // A tracker sync or an epic starts the story, so nobody may be watching.
  const isUnattended = task.mirrored || task.epicId !== undefined;
  const refused = isUnattended ? await taskDir.readRefusal() : undefined;
  if (refused && !refused.passing) return { refused: refused.message };
  if (refused) await taskDir.writeRefusal(null);

  let env: Environment = {};
  try {
    await requireWanted(host, task);
    env = await host.credentials.readEnvironment(task.taskId);
    const ordinal = (current?.plan.ordinal ?? 0) + 1;
    const request = await refreshRequest(host, taskDir, env);
    const { tracker } = request;
    const trackerPlan = tracker && (await getTracker(tracker).planRun?.(host, request, tracker, ordinal, env));
    const { plan, gate, deliveredAs } = trackerPlan
      ? { ...trackerPlan, deliveredAs: undefined }
      : await planRun(host, request, ordinal, env);
    async function fill(context: RunContext): Promise<void> {
      if (deliveredAs) return recordEarlierDelivery(context, deliveredAs);
      const notices = [...context.plan.notices, ...(await saveIssueImages(context, request.tracker))];
      await populateRun({ ...context, plan: { ...context.plan, notices } }, gate);
      await recallForStory(context);
      await requireWanted(host, task);
      // If the story was moved to another host meanwhile, this activity was cancelled and must not take it back.
      Context.current().cancellationSignal.throwIfAborted();
      await saveCheckpoint(host, context.dir, env, "new");
    }
    const run = await createRun({ host, taskDir, env }, plan, fill);
    await consumeLabel(taskDir);
    await notifyOfStop(host.home, run, env);
    return toCursor(task, run);
  } catch (error) {
    throwIfCancelled();
    if (error instanceof UnwantedError) return { refused: error.message };
    if (error instanceof ParentsConflictError && error.job.taskId !== lastJob?.job.taskId)
      return { conflictJob: await leaveJobRequest(host, task, randomUUID(), error.job) };
    if (!(error instanceof InputError) && (!isUnattended || error instanceof CancelledFailure)) throw error;
    const jobEnd = error instanceof ParentsConflictError && lastJob ? ` ${await describeJobEnd(lastJob)}` : "";
    const message = await withoutSecrets(getErrorMessage(error) + jobEnd, env);
    const tries = (refused?.tries ?? 0) + 1;
    const mayBeTemporary = !isLastingInputError(error) || isDiskFull(error);
    const passing = mayBeTemporary && tries < MAX_TRIES;
    // The tracker sync or the epic reports a stored refusal, unless it is temporary.
    if (isUnattended) await taskDir.writeRefusal({ message, at: new Date().toISOString(), passing, tries });
    if (!passing) await consumeLabel(taskDir);
    return { refused: message, passing };
  }
}

class UnwantedError extends InputError {}

/** Throws if the operator has held an epic's story back since it was started. */
async function requireWanted({ home }: Host, { epicId, isStartedByEpic, taskDir }: TaskRef): Promise<void> {
  if (!epicId) return;
  const calledOff = await new TaskDir(taskDir).readRefusal();
  if (calledOff && !calledOff.passing) throw new UnwantedError(calledOff.message);
  const { hold } = await new EpicDir(home, epicId).readState();
  if (hold && isStartedByEpic) throw new UnwantedError(`Its epic is ${hold}. To go on: story-develop resume ${epicId}`);
}

async function describeJobEnd({ job, outcome }: ConflictJobEnd): Promise<string> {
  const { status, message, run_id: runId } = buildOutcome("converge", await readJobEnd(job, outcome));
  return `The conflict job${runId ? `, run ${runId},` : ""} ended as ${status}. ${message}`;
}

async function recordEarlierDelivery({ host, dir }: RunContext, { url, number }: PullRequest): Promise<void> {
  const at = new Date().toISOString();
  const summary = "An earlier run delivered this story.";
  await host.record(dir, { kind: "delivery", at, number: 1, pr: { url, number, adopted: true }, notices: [] });
  await host.record(dir, { kind: "stop", at, number: 1, round: 0, status: "approved", summary });
}
