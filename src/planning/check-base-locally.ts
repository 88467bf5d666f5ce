// Prepares a run in this process, with no Temporal and no agent, so that a dry run hits the same problems that a real
// run would.

import { mkdir, mkdtemp } from "node:fs/promises";
import { join } from "node:path";
import type { BaseReport } from "../checks/rules/base-report.js";
import type { Tool } from "../engines/rules/agents.js";
import { getXdgFolder, Home } from "../host/home.js";
import { removeTree } from "../host/trees.js";
import type { Environment } from "../lib/environment.js";
import { Host } from "../run/context.js";
import type { StoryRequest } from "../run/rules/plan.js";
import { TaskDir } from "../run/store/task-dir.js";
import { type BaseCheckOptions, readBaseReport } from "./base-report.js";
import { checkBase } from "./check-base.js";

/**
 * Works in a temporary state directory and keeps only the tools that it installs. It installs its own dependencies,
 * because a worker may be using the shared ones.
 */
export async function checkBaseHere(
  request: StoryRequest,
  agentTools: readonly Tool[],
  env: Environment,
  options: BaseCheckOptions,
): Promise<BaseReport> {
  const cache = getXdgFolder("CACHE", env);
  await mkdir(cache, { recursive: true });
  const home = new Home(await mkdtemp(join(cache, "dry-run-")), Home.of(env).toolchains);
  try {
    const taskDir = await TaskDir.ensure(home, request.taskId);
    await taskDir.writeRequest(request);
    const credentials = {
      areLeftByCommands: false,
      readEnvironment: async () => env,
      copy: async () => {},
      forget: async () => {},
    };
    const host = new Host(home, credentials, { signal: options.signal ?? new AbortController().signal });
    const task = { taskId: request.taskId, taskDir: taskDir.path, host: "" };
    return await readBaseReport(taskDir, checkBase(host, task, agentTools), options);
  } finally {
    await removeTree(home.path);
  }
}
