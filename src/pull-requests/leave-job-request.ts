import type { Host } from "../run/context.js";
import { TaskDir } from "../run/store/task-dir.js";
import type { JobRef, TaskRef } from "../workflows/contract.js";
import type { JobRequest } from "./rules/job.js";

/** Writes a job's request and credentials, as a command would, for a workflow that runs the job as its child. */
export async function leaveJobRequest(host: Host, parent: TaskRef, ask: string, request: JobRequest): Promise<JobRef> {
  const { taskId } = request;
  const taskDir = await TaskDir.ensure(host.home, taskId);
  await taskDir.writeJobRequest(ask, request);
  await host.credentials.copy(parent.taskId, taskId);
  return { taskId, taskDir: taskDir.path, host: parent.host, ask };
}
