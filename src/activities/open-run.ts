import type { PullRequest } from "../adapters/forges/forge.js";
import { TaskDir } from "../adapters/run-store/task-dir.js";
import { type Environment, secretsIn } from "../domain/environment.js";
import { InputError } from "../domain/errors.js";
import { phaseOf } from "../domain/run/record.js";
import { redact } from "../domain/text.js";
import type { Refusal, RunCursor, TaskRef } from "../workflows/contract.js";
import { createRun, furnish } from "./create-run.js";
import type { Host, Workplace } from "./host.js";
import { cursorOf } from "./lifecycle.js";
import { planRun } from "./plan-run.js";

/** The story's current run, or a new one if it has none. What the operator must fix is refused here, before any cost. */
export async function openRun(host: Host, task: TaskRef): Promise<RunCursor | Refusal> {
  const taskDir = new TaskDir(task.taskDir);
  const current = await (await taskDir.currentRun())?.read();
  if (current && phaseOf(current) !== "superseded") return cursorOf(task, current);

  let env: Environment = {};
  try {
    env = await host.credentials.environmentOf(task.taskId);
    const ordinal = (current?.plan.ordinal ?? 0) + 1;
    const { plan, gate, deliveredAs } = await planRun(host, await taskDir.readRequest(), ordinal, env);
    const fill = (place: Workplace) => (deliveredAs ? recordEarlierDelivery(place, deliveredAs) : furnish(place, gate));
    return cursorOf(task, await createRun({ host, taskDir, env }, plan, fill));
  } catch (error) {
    if (error instanceof InputError) return { refused: redact(error.message, secretsIn(env)) };
    throw error;
  }
}

async function recordEarlierDelivery({ host, dir }: Workplace, { url, number }: PullRequest): Promise<void> {
  const at = new Date().toISOString();
  const summary = "An earlier run delivered this story.";
  await host.record(dir, { kind: "delivery", at, number: 1, pr: { url, number, adopted: true }, notices: [] });
  await host.record(dir, { kind: "stop", at, number: 1, round: 0, status: "approved", summary });
}
