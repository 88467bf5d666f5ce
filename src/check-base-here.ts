// Prepares a run in this process, with no Temporal and no agent, so that a dry run meets all that a run would.

import { mkdir, mkdtemp } from "node:fs/promises";
import { join } from "node:path";
import { checkBase } from "./activities/gate/check-base.js";
import { Host } from "./activities/host.js";
import { Home, xdgFolder } from "./adapters/host/home.js";
import { removeTree } from "./adapters/host/trees.js";
import { TaskDir } from "./adapters/run-store/task-dir.js";
import { type BaseCheckOptions, readBaseReport } from "./client/base-report.js";
import type { Tool } from "./domain/agents.js";
import type { Environment } from "./domain/environment.js";
import type { BaseReport } from "./domain/gate/base-report.js";
import type { StoryRequest } from "./domain/run/plan.js";

/** It keeps nothing but the tools that it installs. Its dependencies are its own, since a worker may be using the shared ones. */
export async function checkBaseHere(
  request: StoryRequest,
  agentTools: readonly Tool[],
  env: Environment,
  options: BaseCheckOptions,
): Promise<BaseReport> {
  const cache = xdgFolder("CACHE", env);
  await mkdir(cache, { recursive: true });
  const home = new Home(await mkdtemp(join(cache, "dry-run-")), Home.of(env).toolchains);
  try {
    const taskDir = await TaskDir.ensure(home, request.taskId);
    await taskDir.writeRequest(request);
    const credentials = {
      areLeftByCommands: false,
      environmentOf: async () => env,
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
