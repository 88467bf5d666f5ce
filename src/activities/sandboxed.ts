import { createHash } from "node:crypto";
import { CancelledFailure, Context } from "@temporalio/activity";
import { hostPrograms } from "../adapters/engines/index.js";
import { openSandbox } from "../adapters/sandboxes/choose.js";
import { INSIDE, type Mount, type Sandbox } from "../adapters/sandboxes/sandbox.js";
import { passedEnvironment } from "../domain/environment.js";
import { toolsOf } from "../domain/run/plan.js";
import type { Job, JobExit } from "../keeper/job.js";
import { cancelJob, ensureJob } from "../keeper/jobs.js";
import type { Workplace } from "./host.js";

export async function sandboxFor({ host, dir, plan, env }: Workplace): Promise<Sandbox> {
  const programs = plan.sandbox.kind === "bwrap" ? await hostPrograms(toolsOf(plan), env) : {};
  return openSandbox(plan.sandbox, { env, programs, hidden: [plan.repo, host.home.path, dir.taskPath] });
}

/** A tree at /workspace, with the run's history beside it, read-only. */
export function workspaceMounts({ repo }: Workplace, tree: string, { writable }: { writable: boolean }): Mount[] {
  return [
    { source: tree, target: INSIDE.workspace, writable },
    { source: repo.gitDir, target: INSIDE.gitDir, writable: false },
  ];
}

const COMMON_ENV = {
  HOME: INSIDE.home,
  USER: "agent",
  TMPDIR: "/tmp",
  LANG: "C.UTF-8",
  TZ: "UTC",
  NO_COLOR: "1",
  GIT_OPTIONAL_LOCKS: "0",
  // Docker Desktop shows mounted files as root's.
  GIT_CONFIG_COUNT: "1",
  GIT_CONFIG_KEY_0: "safe.directory",
  GIT_CONFIG_VALUE_0: INSIDE.workspace,
};

export type JobOrder = Omit<Job, "dir" | "name" | "sandbox">;

/** Runs or adopts one of a run's jobs. The operator's cancel ends it; a worker's shutdown leaves it running. */
export async function runSandboxed(place: Workplace, name: string, prepare: () => Promise<JobOrder>): Promise<JobExit> {
  const dir = place.dir.job(name);
  const { settings } = place.plan;
  const context = Context.current();
  // Run ids repeat across state directories, and those may share a Docker engine.
  const container = `story-develop-${place.plan.runId}-${name}-${createHash("sha256").update(dir).digest("hex").slice(0, 6)}`;
  async function job(): Promise<Omit<Job, "dir">> {
    const [order, sandbox] = await Promise.all([prepare(), sandboxFor(place)]);
    return {
      ...order,
      name: container,
      sandbox,
      env: { ...COMMON_ENV, ...settings.env, ...passedEnvironment(place.env, settings.passEnv), ...order.env },
    };
  }
  try {
    return await ensureJob(dir, job, context.cancellationSignal);
  } catch (error) {
    if (error instanceof CancelledFailure && context.cancellationDetails?.cancelRequested) await cancelJob(dir);
    throw error;
  }
}
