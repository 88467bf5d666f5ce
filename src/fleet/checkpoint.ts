import { setTimeout as sleep } from "node:timers/promises";
import { Context } from "@temporalio/activity";
import { Checkout } from "../git/checkout.js";
import type { Home } from "../host/home.js";
import type { Environment } from "../lib/environment.js";
import { getErrorMessage, UnreachableError } from "../lib/errors.js";
import type { Host } from "../run/context.js";
import { runEnded } from "../run/endings.js";
import {
  currentStop,
  findWithheldReason,
  getEpoch,
  getPhase,
  headAt,
  isFinished,
  lastRound,
  listSteps,
} from "../run/rules/record.js";
import { endSandboxes } from "../run/sandbox-jobs.js";
import type { RunDir } from "../run/store/run-dir.js";
import { TaskDir } from "../run/store/task-dir.js";
import { readSyncState, removeSyncState } from "../run/store/tracker-sync-file.js";
import type { RunRef } from "../workflows/contract.js";
import { CheckpointRemote } from "./checkpoint-remote.js";
import { type Checkpoint, getCheckpointRemote, movedTo, portableSteps } from "./rules/checkpoint.js";

/** A remote that is slow holds no step up for longer. The push goes on. */
const PATIENCE_MS = 10_000;

/**
 * Pushes a run's checkpoint, if it keeps one, and throws if that fails. Gives the host that has taken the story over,
 * if one has; the run has then been given up here. A run that is `new` takes the place of whatever is there.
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
  const [taskDir, self] = [new TaskDir(dir.taskPath), await host.home.hostName()];
  return host.locks.hold(`checkpoint ${taskDir.path}`, async () => {
    let custody = await taskDir.readCustody();
    const remote = await CheckpointRemote.open(plan.repo, name, plan.taskId, env);
    const run = await dir.read();
    const head = headAt(run);
    const sends = !findWithheldReason(run) && !dir.pruned;
    const checkout = new Checkout(plan.repo, env);
    if (sends && !(await checkout.resolveCommit(head))) await checkout.receiveCommits(dir.file("git"));
    for (let tries = 0; tries < 3; tries++) {
      const isOurs = age === "new" || (custody?.host ?? self) === self;
      const sha = sends && isOurs && (await remote.push(await buildCheckpoint(host, dir), head, custody?.sha));
      if (sha) return taskDir.writeCustody({ sha, host: self }).then(() => undefined);
      // A push of ours whose reply was lost looks the same at first.
      const found = await remote.fetch();
      custody = found && { sha: found.sha, host: found.checkpoint.host };
      if (custody && custody.host !== self && age === "old") {
        await taskDir.writeCustody(custody);
        await giveUp(host, dir, env, custody.host);
        return custody.host;
      }
      if (!sends) return undefined;
    }
    throw new UnreachableError("The checkpoint keeps changing on its remote.");
  });
}

/** The same for a step that can do without it: the next checkpoint makes up for one that fails. */
export async function tryCheckpoint(host: Host, ref: RunRef): Promise<string | undefined> {
  const dir = host.runDir(ref);
  if (!getCheckpointRemote(await dir.readPlan())) return undefined;
  const { log } = Context.current();
  const saving = host.credentials
    .readEnvironment(ref.taskId)
    .then((env) => saveCheckpoint(host, dir, env))
    .catch((error: unknown) => void log.warn("checkpoint failed", { error: getErrorMessage(error) }));
  return Promise.race([saving, sleep(PATIENCE_MS, undefined, { ref: false })]);
}

/** Ends a run whose story has moved. */
export function unlessMoved(owner: string | undefined): void {
  if (owner) throw runEnded({ status: "interrupted", summary: movedTo(owner) });
}

async function buildCheckpoint(host: Host, dir: RunDir): Promise<Checkpoint> {
  const [plan, run, request] = await Promise.all([dir.readPlan(), dir.read(), new TaskDir(dir.taskPath).readRequest()]);
  const steps = portableSteps(run);
  const handoffs = [];
  for (const { round, role, outcome } of listSteps({ plan, steps }, "turn")) {
    const text = outcome.kind === "done" && (await dir.readHandoff(round, role));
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

/** Its tracker is told nothing: the story is not over. */
async function giveUp(host: Host, dir: RunDir, env: Environment, owner: string): Promise<void> {
  const run = await dir.read();
  await removeSyncState(host.home, run.plan.taskId);
  if (currentStop(run) && getPhase(run) !== "waiting") return;
  await endSandboxes(dir, run.plan, env);
  const [at, number] = [new Date().toISOString(), getEpoch(run) + 1];
  const ending = { status: "interrupted" as const, summary: movedTo(owner) };
  await host.record(dir, { kind: "stop", at, number, round: lastRound(run), ...ending });
  await host.record(dir, { kind: "decision", at, number, choice: "abandon" });
}

/** Deletes the checkpoint of a story whose latest run has finished on this host. */
export async function deleteCheckpoint(home: Home, taskDir: TaskDir, env: Environment): Promise<void> {
  const custody = await taskDir.readCustody();
  const run = custody?.host === (await home.hostName()) ? await (await taskDir.currentRun())?.read() : undefined;
  const remote = run && isFinished(run) && getCheckpointRemote(run.plan);
  if (!custody || !remote) return;
  await (await CheckpointRemote.open(run.plan.repo, remote, run.plan.taskId, env)).delete(custody.sha);
  await taskDir.writeCustody(null);
}
