import { requireRoom } from "../adapters/host/disk.js";
import { emptyFolder, removeTree } from "../adapters/host/trees.js";
import { writeReports } from "../adapters/run-store/reports.js";
import type { TaskDir } from "../adapters/run-store/task-dir.js";
import { probeSandbox } from "../adapters/sandboxes/choose.js";
import type { Environment } from "../domain/environment.js";
import { InputError, messageOf } from "../domain/errors.js";
import { type DraftGate, requireJudge } from "../domain/gate/check-set.js";
import { isLabTurn } from "../domain/lab/assignment.js";
import { type Plan, toolsOf } from "../domain/run/plan.js";
import type { RunRecord } from "../domain/run/record.js";
import { allSettled } from "./all-settled.js";
import { preflight } from "./gate/preflight.js";
import type { Host, Workplace } from "./host.js";
import { endSandboxes, sandboxFor, sandboxPrefix } from "./sandboxed.js";

/** Makes a run's directory and has `fill` fill it. Only then is it the task's current run; if that fails, nothing is left. */
export async function createRun(
  { host, taskDir, env }: { host: Host; taskDir: TaskDir; env: Environment },
  plan: Plan,
  fill: (place: Workplace) => Promise<void>,
): Promise<RunRecord> {
  const dir = taskDir.run(plan.runId);
  // An attempt that was cut off may have left a setup running.
  await endSandboxes(dir, plan, env);
  await emptyFolder(dir.path);
  try {
    await dir.writePlan(plan);
    await fill(await host.workplaceAt(dir, plan, env));
  } catch (error) {
    await removeTree(dir.path);
    throw error;
  }
  await taskDir.makeCurrent(plan.runId);
  return dir.read();
}

/** Gives a run its repository, and settles its checks in the sandbox. `inRepo` may still change the plan. */
export async function furnish(
  place: Workplace,
  gate: DraftGate,
  inRepo: () => Promise<Partial<Plan>> = async () => ({}),
): Promise<void> {
  const { dir } = place;
  await requireRoom(dir.path);
  const created: Promise<Partial<Plan>> = createRepo(place).then(inRepo);
  const [changes] = await allSettled([created, probeSandboxOf(place)]);
  const { checks, notices } = await preflight(place, gate);
  const plan = { ...place.plan, ...changes, checks, notices: [...place.plan.notices, ...notices] };
  const isOneTurn = plan.mode === "brief-review" || plan.trial === "triage" || isLabTurn(plan);
  if (plan.job?.kind !== "merge-gate" && !isOneTurn) requireJudge(plan);
  await dir.writePlan(plan);
  await writeReports(dir, await dir.read());
}

export async function probeSandboxOf(place: Workplace): Promise<void> {
  const { dir, plan } = place;
  await probeSandbox(await sandboxFor(place), ["node", ...toolsOf(plan)], dir.path, sandboxPrefix(dir, plan));
}

export async function createRepo({ plan, repo }: Workplace): Promise<void> {
  await repo.create();
  if (plan.job?.kind === "review" || plan.mode === "brief-review") return;
  await repo.checkCommit().catch((error: unknown) => {
    throw new InputError(
      `Cannot commit as ${plan.repo} is configured to: ${messageOf(error)}. If git signs commits, make the key usable without a prompt.`,
    );
  });
}
