// The PR watcher's activities, except the poll in read-watched-pr.ts. Its decisions are in rules/watch-decisions.ts.

import type { Host } from "../run/context.js";
import { makePrJobTaskId, makeWatchId } from "../run/rules/identity.js";
import { findDelivery, getHead } from "../run/rules/record.js";
import { TaskDir } from "../run/store/task-dir.js";
import type { JobRef, RunRef, TaskOutcome, TaskRef } from "../workflows/contract.js";
import { stopWaitingForChange } from "./idle-watches.js";
import { leaveJobRequest } from "./leave-job-request.js";
import { getPollMs } from "./read-watched-pr.js";
import type { JobRequest } from "./rules/job.js";
import { toJobResult } from "./rules/job-result.js";
import { buildOutcome, type JobEnd } from "./rules/outcome.js";
import { type Dispatch, isOver, type Watch, type WatchState, watchStateSchema } from "./rules/watch.js";
import { afterGoAhead, type JobResult } from "./rules/watch-decisions.js";
import { buildConflictRequest } from "./stacks/rules/conflict-job.js";
import { readWatch, requireWatch, writeWatch, writeWatchRequest } from "./watch-file.js";

/** Writes the request to watch a story's PR. The run has already checked its head against its base. */
export async function beginWatch(host: Host, ref: RunRef): Promise<TaskRef | null> {
  const run = await host.runDir(ref).read();
  const { repo, story, base } = run.plan;
  const pr = findDelivery(run)?.pr;
  if (!pr) return null;
  const taskId = makeWatchId(repo, pr.number);
  if ((await readWatch(host.home, taskId))?.url !== pr.url) {
    const { layers } = await new TaskDir(ref.taskDir).readRequest();
    const gate = { head: getHead(run), base: base.sha, status: "green", behind: false, mayPush: true };
    await writeWatchRequest(host.home, taskId, { repo, number: pr.number, url: pr.url, layers, story, gate });
  }
  await host.credentials.copy(ref.taskId, taskId);
  return { taskId, taskDir: host.home.watches, host: ref.host };
}

/** The state that a watcher starts from: a new one, or the one that an earlier workflow saved. */
export async function loadWatch(host: Host, { taskId }: TaskRef): Promise<WatchState | null> {
  const watch = await readWatch(host.home, taskId);
  return watch ? watchStateSchema.parse(watch) : null;
}

export async function saveWatch(host: Host, { taskId }: TaskRef, state: WatchState): Promise<void> {
  const watch = await readWatch(host.home, taskId);
  if (watch?.url === state.url) await writeWatch(host.home, taskId, { ...watch, ...state });
}

/** Repeating the request finds the same run. */
export async function requestJob(
  host: Host,
  ref: TaskRef,
  dispatch: Dispatch,
): Promise<{ job: JobRef; pollMs: number }> {
  const watch = await requireWatch(host.home, ref.taskId);
  const job = await leaveJobRequest(host, ref, dispatch.ask, buildJobRequest(watch, dispatch));
  return { job, pollMs: getPollMs(watch) };
}

function buildJobRequest(watch: Watch, { kind, source, push, head, parentsConflict }: Dispatch): JobRequest {
  const { repo, number, url, layers, story } = watch;
  if (parentsConflict) {
    const { range, stack } = parentsConflict;
    return buildConflictRequest({ repo, layers, stack }, story?.title ?? `#${number}`, range);
  }
  const target = { kind: "pr" as const, number, url: null };
  return {
    taskId: makePrJobTaskId(repo, kind, target),
    repo,
    layers,
    kind,
    source,
    target,
    story,
    publish: push,
    watchedUrl: url,
    base: null,
    criteria: null,
    resolveOnly: false,
    expect: { repo: null, head, base: null },
  };
}

export async function readJobResult(
  _host: Host,
  _ref: TaskRef,
  kind: Dispatch["kind"],
  job: JobRef,
  outcome: TaskOutcome,
): Promise<JobResult> {
  return toJobResult(buildOutcome(kind, await readJobEnd(job, outcome)));
}

export async function endWatch(host: Host, { taskId }: TaskRef): Promise<void> {
  stopWaitingForChange(host, taskId);
  const watch = await readWatch(host.home, taskId);
  if (watch && !isOver(watch.state))
    await writeWatch(host.home, taskId, { ...watch, state: "stopped", detail: "", running: null });
  await host.credentials.forget(taskId);
}

/**
 * Answers the poll of a watcher that version 0.1.0 started by telling it to restart. A pending `resume` is saved first.
 */
export async function restartOldWatch(
  host: Host,
  { taskId }: TaskRef,
  goAhead: boolean | string,
): Promise<{ move: "restart" }> {
  const watch = await readWatch(host.home, taskId);
  if (watch && (goAhead === true || goAhead === watch.needsHuman?.id))
    await writeWatch(host.home, taskId, { ...watch, ...afterGoAhead(watch) });
  return { move: "restart" };
}

export async function readJobEnd(job: JobRef, outcome: TaskOutcome): Promise<JobEnd> {
  if ("runId" in outcome) return { run: await new TaskDir(job.taskDir).run(outcome.runId).read() };
  return "gone" in outcome ? { refused: "Its run directory is gone." } : outcome;
}
