import { removeTree } from "../adapters/host/trees.js";
import type { Decision, Ending } from "../domain/run/endings.js";
import { currentStop, lastRound, phaseOf, type RunRecord, stepsOf } from "../domain/run/record.js";
import { judge, type Verdict } from "../domain/verdict.js";
import type { RunCursor, RunRef, TaskRef } from "../workflows/contract.js";
import type { Host } from "./host.js";

export function cursorOf(task: TaskRef, run: RunRecord): RunCursor {
  const stops = stepsOf(run, "stop");
  const last = stops.at(-1);
  return {
    run: { taskId: task.taskId, taskDir: task.taskDir, host: task.host, runId: run.plan.runId },
    phase: phaseOf(run),
    round: Math.max(1, lastRound(run)),
    checks: run.plan.checks.map(({ name, stage }) => ({ name, stage })),
    panel: run.plan.panel.map(({ role }) => role),
    stops: stops.length,
    ending: last ? { status: last.status, summary: last.summary, role: last.role } : null,
  };
}

export async function judgeRound(host: Host, ref: RunRef, round: number): Promise<Verdict> {
  return judge(await host.runDir(ref).read(), round);
}

export async function recordStop(
  host: Host,
  ref: RunRef,
  number: number,
  ending: Ending,
  deliveryError?: string,
): Promise<RunCursor> {
  const dir = host.runDir(ref);
  // First, because it frees the space that the reports need on a full disk.
  await removeTree(dir.file("trees"));
  const round = lastRound(await dir.read());
  await host.record(dir, {
    kind: "stop",
    at: new Date().toISOString(),
    number,
    round,
    ...ending,
    deliveryError: deliveryError ?? undefined,
  });
  host.release(dir);
  return cursorOf(ref, await dir.read());
}

export async function recordDecision(host: Host, ref: RunRef, choice: Decision): Promise<RunCursor> {
  const dir = host.runDir(ref);
  const run = await dir.read();
  const stop = currentStop(run);
  if (stop && phaseOf(run) !== "superseded") {
    // An abandoned run has answered its stop already, and can still be developed again.
    const number = stepsOf(run, "decision").length + 1;
    if (number === stop.number || choice === "redevelop")
      await host.record(dir, { kind: "decision", at: new Date().toISOString(), number, choice });
  }
  host.release(dir);
  return cursorOf(ref, await dir.read());
}

export async function closeStory(host: Host, { taskId }: TaskRef): Promise<void> {
  await host.credentials.forget(taskId);
}
