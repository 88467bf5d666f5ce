import { requireRoom } from "../adapters/host/disk.js";
import { emptyFolder, removeTree } from "../adapters/host/trees.js";
import { writeReports } from "../adapters/run-store/reports.js";
import { TaskDir } from "../adapters/run-store/task-dir.js";
import { probeSandbox } from "../adapters/sandboxes/choose.js";
import { type Environment, secretsIn } from "../domain/environment.js";
import { InputError, messageOf } from "../domain/errors.js";
import { requireJudge } from "../domain/gate/check-set.js";
import { toolsOf } from "../domain/run/plan.js";
import { phaseOf } from "../domain/run/record.js";
import { redact } from "../domain/text.js";
import type { Refusal, RunCursor, TaskRef } from "../workflows/contract.js";
import { allSettled } from "./all-settled.js";
import { preflight } from "./gate/preflight.js";
import type { Host, Workplace } from "./host.js";
import { cursorOf } from "./lifecycle.js";
import { type Planned, planRun } from "./plan-run.js";
import { endSandboxes, sandboxFor, sandboxPrefix } from "./sandboxed.js";

/** The story's current run, or a new one if it has none. What the operator must fix is refused here, before any cost. */
export async function openRun(host: Host, task: TaskRef): Promise<RunCursor | Refusal> {
  const taskDir = new TaskDir(task.taskDir);
  const current = await (await taskDir.currentRun())?.read();
  if (current && phaseOf(current) !== "superseded") return cursorOf(task, current);

  let env: Environment = {};
  try {
    env = await host.credentials.environmentOf(task.taskId);
    const planned = await planRun(host, await taskDir.readRequest(), (current?.plan.ordinal ?? 0) + 1, env);
    const { plan } = planned;
    const dir = taskDir.run(plan.runId);
    // An attempt that was cut off may have left a setup running.
    await endSandboxes(dir, plan, env);
    await emptyFolder(dir.path);
    try {
      await dir.writePlan(plan);
      await furnish(host.workplaceAt(dir, plan, env), planned);
    } catch (error) {
      await removeTree(dir.path);
      throw error;
    }
    await taskDir.makeCurrent(plan.runId);
    return cursorOf(task, await dir.read());
  } catch (error) {
    if (error instanceof InputError) return { refused: redact(error.message, secretsIn(env)) };
    throw error;
  }
}

async function furnish(place: Workplace, { gate, deliveredAs }: Planned): Promise<void> {
  const { host, dir, plan } = place;
  if (deliveredAs) {
    const at = new Date().toISOString();
    await host.record(dir, {
      kind: "delivery",
      at,
      number: 1,
      pr: { url: deliveredAs.url, number: deliveredAs.number, adopted: true },
      notices: [],
    });
    await host.record(dir, {
      kind: "stop",
      at,
      number: 1,
      round: 0,
      status: "approved",
      summary: "An earlier run delivered this story.",
    });
    return;
  }
  await requireRoom(dir.path);
  await allSettled([
    createRepo(place),
    sandboxFor(place).then((sandbox) =>
      probeSandbox(sandbox, ["node", ...toolsOf(plan)], dir.path, sandboxPrefix(dir, plan)),
    ),
  ]);
  const { checks, notices } = await preflight(place, gate);
  requireJudge({ ...plan, checks });
  await dir.writePlan({ ...plan, checks, notices: [...plan.notices, ...notices] });
  await writeReports(dir, await dir.read());
}

async function createRepo({ plan, repo }: Workplace): Promise<void> {
  await repo.create();
  await repo.checkCommit().catch((error: unknown) => {
    throw new InputError(
      `Cannot commit as ${plan.repo} is configured to: ${messageOf(error)}. If git signs commits, make the key usable without a prompt.`,
    );
  });
}
