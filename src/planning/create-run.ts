import type { BaseProblem } from "../checks/base-checks.js";
import { type DraftGate, requireJudge } from "../checks/rules/check-set.js";
import { preflight } from "../checks/setup/preflight.js";
import type { Tool } from "../engines/rules/agents.js";
import { requireRoom } from "../host/disk.js";
import { emptyFolder, removeTree } from "../host/trees.js";
import { allSettled } from "../lib/all-settled.js";
import type { Environment } from "../lib/environment.js";
import { getErrorMessage, InputError } from "../lib/errors.js";
import type { Host, RunContext } from "../run/context.js";
import { getBehaviour } from "../run/rules/kinds/index.js";
import { listTools, type Plan } from "../run/rules/plan.js";
import type { RunRecord } from "../run/rules/record.js";
import { endSandboxes, getSandboxPrefix, openRunSandbox } from "../run/sandbox-jobs.js";
import { clearProgress, reportProgress } from "../run/store/preparation-log.js";
import { writeReports } from "../run/store/reports.js";
import type { TaskDir } from "../run/store/task-dir.js";
import { ensureDefaultImage } from "../sandbox/docker/image.js";
import { probeSandbox } from "../sandbox/probe.js";
import { DEFAULT_IMAGE, isUnbuilt } from "../sandbox/rules/choice.js";

/**
 * Creates a run's directory and calls `fill` to populate it. The run becomes the task's current run only if that
 * succeeds. Otherwise the directory is deleted.
 */
export async function createRun(
  { host, taskDir, env }: { host: Host; taskDir: TaskDir; env: Environment },
  plan: Plan,
  fill: (context: RunContext) => Promise<void>,
): Promise<RunRecord> {
  const dir = taskDir.run(plan.runId);
  // An interrupted attempt may have left a setup running.
  await endSandboxes(dir, plan, env);
  await emptyFolder(dir.path);
  await clearProgress(taskDir.path);
  try {
    const build = () => ensureDefaultImage(env, (line) => reportProgress(dir, line), host.cancellation());
    const sandbox = isUnbuilt(plan.sandbox) ? await host.locks.hold(DEFAULT_IMAGE, build) : plan.sandbox;
    await dir.writePlan({ ...plan, sandbox });
    await fill(await host.createRunContext(dir, await dir.readPlan(), env));
  } catch (error) {
    await removeTree(dir.path);
    throw error;
  }
  await taskDir.makeCurrent(plan.runId);
  return dir.read();
}

/**
 * Creates a run's repository, and tries its checks in the sandbox. `amendPlan` runs once the repository exists. A story
 * is refused if its environment is broken, and stops before its first turn if checks fail on the base in a way that
 * would hide a regression.
 */
export async function populateRun(
  context: RunContext,
  gate: DraftGate,
  amendPlan: () => Promise<Partial<Plan>> = async () => ({}),
): Promise<void> {
  const { dir } = context;
  await requireRoom(dir.path);
  const created: Promise<Partial<Plan>> = createRepo(context).then(amendPlan);
  const [changes] = await allSettled([created, probeRunSandbox(context)]);
  const prepared = await preflight(context, gate);
  const plan = { ...prepared.context.plan, ...changes };
  const { prJob, needsJudge } = getBehaviour(plan);
  // A PR job ignores failures on the base, because the PR may be what fixes them.
  const problems = prJob ? [] : prepared.problems;
  const broken = problems.find(({ kind }) => kind === "broken");
  if (broken) throw new InputError(`${broken.message} Nothing was spent. It ended with:\n${broken.output}`);
  if (needsJudge) requireJudge(plan);
  await dir.writePlan(plan);
  await writeReports(dir, await dir.read());
  if (problems.length > 0) await askAboutBase(context, problems);
}

async function askAboutBase({ host, dir }: RunContext, problems: readonly BaseProblem[]): Promise<void> {
  const summary = `${problems.map(({ message }) => message).join(" ")} Nothing was spent.`;
  const baseQuestions = problems.map(({ check, message, output }) => ({ check, message, output }));
  await dir.writePlan({ ...(await dir.readPlan()), baseQuestions });
  await host.record(dir, {
    kind: "stop",
    at: new Date().toISOString(),
    number: 1,
    round: 0,
    status: "needs_decision",
    summary,
  });
}

export async function probeRunSandbox(
  context: RunContext,
  tools: readonly Tool[] = listTools(context.plan),
): Promise<void> {
  const { dir, plan } = context;
  const sandbox = await openRunSandbox(context, [...tools]);
  await probeSandbox(sandbox, ["node", ...tools], dir.path, getSandboxPrefix(dir, plan));
}

export async function createRepo({ plan, repo }: RunContext): Promise<void> {
  await repo.create();
  if (!getBehaviour(plan).makesCommits) return;
  await repo.checkCommit().catch((error: unknown) => {
    throw new InputError(
      `Cannot commit as ${plan.repo} is configured to: ${getErrorMessage(error)}. If git signs commits, make the key usable without a prompt.`,
    );
  });
}
