// Prepares a run in this process, with no Temporal and no agent, so that a dry run hits the same problems that a real
// run would.

import type { BaseReport } from "../checks/rules/base-report.js";
import type { Tool } from "../engines/rules/agents.js";
import type { Environment } from "../lib/environment.js";
import type { StoryRequest } from "../run/rules/plan.js";
import { TaskDir } from "../run/store/task-dir.js";
import { type BaseCheckOptions, readBaseReport } from "./base-report.js";
import { checkBase } from "./check-base.js";
import { withLocalHost } from "./local-host.js";

export async function checkBaseHere(
  request: StoryRequest,
  agentTools: readonly Tool[],
  env: Environment,
  options: BaseCheckOptions,
): Promise<BaseReport> {
  return withLocalHost(env, options.signal, async (host) => {
    const taskDir = await TaskDir.ensure(host.home, request.taskId);
    await taskDir.writeRequest(request);
    const task = { taskId: request.taskId, taskDir: taskDir.path, host: "" };
    return readBaseReport(taskDir, checkBase(host, task, agentTools), options);
  });
}
