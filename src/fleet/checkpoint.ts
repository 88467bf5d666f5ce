import { setTimeout as sleep } from "node:timers/promises";
import { Context } from "@temporalio/activity";
import { Checkout } from "../git/checkout.js";
import type { Home } from "../host/home.js";
import type { Environment } from "../lib/environment.js";
import { getErrorMessage, UnreachableError } from "../lib/errors.js";
import type { Host } from "../run/context.js";
import { runEnded } from "../run/endings.js";
import { findWithheldReason, getEpoch, getHead, getLastRound, isFinished, listSteps } from "../run/rules/record.js";
import { endSandboxes } from "../run/sandbox-jobs.js";
import type { RunDir } from "../run/store/run-dir.js";
import { TaskDir } from "../run/store/task-dir.js";
import { readSyncState, removeSyncState } from "../run/store/tracker-sync-file.js";
import type { RunRef } from "../workflows/contract.js";
import { CheckpointRemote } from "./checkpoint-remote.js";
import { type Checkpoint, describeMove, getCheckpointRemote, listPortableSteps } from "./rules/checkpoint.js";

/** The longest that a step waits for a slow remote. The push continues in the background. */
const MAX_WAIT_MS = 10_000;

/**
 * Pushes a run's checkpoint, if it keeps one, and throws if that fails. If another host has taken the story over, it
 * abandons the run here and returns that host's name. A `new` run replaces any existing checkpoint.
 */
export async function saveCheckpoint(
  host: Host,
  dir: RunDir,
  env: Environment,
  age: "new" | "old" = "old",
): Promise<string | undefined> {
  const plan = await dir.readPlan();
  const name = getCheckpointRemote(plan);
  if (!name) return undefined;
  const taskDir = new TaskDir(dir.taskPath);
  const self = await host.home.hostName();
  return host.locks.hold(`checkpoint ${taskDir.path}`, async () => {
    let custody = await taskDir.readCustody();
    const remote = await CheckpointRemote.open(plan.repo, name, plan.taskId, env);
    const run = await dir.read();
    const head = getHead(run);
    const canPush = !findWithheldReason(run) && !dir.pruned;
    const checkout = new Checkout(plan.repo, env);
    if (canPush && !(await checkout.resolveCommit(head))) await checkout.receiveCommits(dir.file("git"));
    for (let tries = 0; tries < 3; tries++) {
      const isOurs = age === "new" || (custody?.host ?? self) === self;
      if (canPush && isOurs) {
        const sha = await remote.push(await buildCheckpoint(host, dir), head, custody?.sha);
        if (sha) {
          await taskDir.writeCustody({ sha, host: self });
          return undefined;
        }
      }
      // Find out who owns the checkpoint. It may be our own, from a push whose reply was lost.
      const found = await remote.fetch();
      custody = found && { sha: found.sha, host: found.checkpoint.host };
      if (custody && custody.host !== self && age === "old") {
        await taskDir.writeCustody(custody);
        await abandonMovedRun(host, dir, env, custody.host);
        return custody.host;
      }
      if (!canPush) return undefined;
    }
    throw new UnreachableError("The checkpoint keeps changing on its remote.");
  });
}

/** Like `saveCheckpoint`, but a failure is only logged, because the next checkpoint makes up for it. */
export async function tryCheckpoint(host: Host, ref: RunRef): Promise<string | undefined> {
  const dir = host.runDir(ref);
  if (!getCheckpointRemote(await dir.readPlan())) return undefined;
  const { log } = Context.current();
  const saving = host.credentials
    .readEnvironment(ref.taskId)
    .then((env) => saveCheckpoint(host, dir, env))
    .catch((error: unknown) => void log.warn("checkpoint failed", { error: getErrorMessage(error) }));
  return Promise.race([saving, sleep(MAX_WAIT_MS, undefined, { ref: false })]);
}

/** Stops the run if another host has taken its story over. */
export function throwIfMoved(owner: string | undefined): void {
  if (owner) throw runEnded({ status: "interrupted", summary: describeMove(owner) });
}

async function buildCheckpoint(host: Host, dir: RunDir): Promise<Checkpoint> {
  const [plan, run, request] = await Promise.all([dir.readPlan(), dir.read(), new TaskDir(dir.taskPath).readRequest()]);
  const steps = listPortableSteps(run);
  const handoffs = [];
  for (const { round, role, outcome } of listSteps({ plan, steps }, "turn")) {
    if (outcome.kind !== "done") continue;
    const text = await dir.readHandoff(round, role);
    if (text) handoffs.push({ round, role, text });
  }
  return {
    format: 1,
    host: await host.home.hostName(),
    plan,
    steps,
    handoffs,
    request: { ...request, layers: request.layers.filter(({ kind }) => kind !== "host") },
    mirror: (await readSyncState(host.home, plan.taskId)) ?? null,
  };
}

/** Abandons a run that another host has taken over. Its tracker is not told, because the story continues there. */
async function abandonMovedRun(host: Host, dir: RunDir, env: Environment, owner: string): Promise<void> {
  const run = await dir.read();
  await removeSyncState(host.home, run.plan.taskId);
  if (isFinished(run)) return;
  await endSandboxes(dir, run.plan, env);
  const at = new Date().toISOString();
  const number = getEpoch(run) + 1;
  const ending = { status: "interrupted" as const, summary: describeMove(owner) };
  await host.record(dir, { kind: "stop", at, number, round: getLastRound(run), ...ending });
  await host.record(dir, { kind: "decision", at, number, choice: "abandon" });
}

/** Deletes the checkpoint of a story whose latest run has finished on this host. */
export async function deleteCheckpoint(home: Home, taskDir: TaskDir, env: Environment): Promise<void> {
  const custody = await taskDir.readCustody();
  if (custody?.host !== (await home.hostName())) return;
  const run = await (await taskDir.currentRun())?.read();
  if (!run || !isFinished(run)) return;
  const name = getCheckpointRemote(run.plan);
  if (!name) return;
  const remote = await CheckpointRemote.open(run.plan.repo, name, run.plan.taskId, env);
  await remote.delete(custody.sha);
  await taskDir.writeCustody(null);
}
