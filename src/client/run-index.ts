import { realpath } from "node:fs/promises";
import { basename, join } from "node:path";
import { unlessMissing } from "../host/files.js";
import type { Home } from "../host/home.js";
import { getErrorMessage, InputError } from "../lib/errors.js";
import type { DevelopStatus } from "../run/rules/endings.js";
import type { RunSummary } from "../run/rules/state.js";
import type { RunDir } from "../run/store/run-dir.js";
import { TaskDir } from "../run/store/task-dir.js";
import { normaliseStoryUrl } from "../trackers/rules/definitions.js";
import { findStoryUrl } from "../trackers/rules/ref.js";
import { toWorkflowId } from "../workflows/contract.js";

/** A run as `list` gives it. */
export interface ListedRun extends Omit<RunSummary, "format_version" | "status"> {
  develop_status: DevelopStatus | null;
  workflow_id: string;
  run_dir: string;
  host: string;
}

export interface Found {
  taskDir: TaskDir;
  dir: RunDir;
}

export class NoRunYetError extends InputError {
  constructor(readonly taskDir: TaskDir) {
    super(`The story ${basename(taskDir.path)} has no run: it is still being prepared, or it was refused.`);
  }
}

/** Every run of a host, newest first, from the run directories alone. One that cannot be read is reported and left out. */
export async function listRuns(home: Home, notify: (message: string) => void): Promise<ListedRun[]> {
  const runs: ListedRun[] = [];
  const host = (await home.storedHostName()) ?? "";
  async function add(dir: RunDir): Promise<void> {
    const { format_version, status, ...summary } = await dir.readSummary();
    runs.push({
      ...summary,
      develop_status: status ?? null,
      workflow_id: toWorkflowId(summary.task_id),
      run_dir: dir.path,
      host,
    });
  }
  await TaskDir.forEach(home, async (taskDir) => {
    for (const runId of await taskDir.runIds()) {
      const dir = taskDir.run(runId);
      if (!dir.pruned)
        await add(dir).catch((error: unknown) => notify(`Run ${runId} cannot be read: ${getErrorMessage(error)}`));
    }
  });
  return runs.sort((a, b) => b.updated_at.localeCompare(a.updated_at));
}

/** The run with this id or branch, the latest run of the story with this id, file or issue, or the one run that starts so. */
export async function findRun(home: Home, given: string): Promise<Found> {
  const name = given.trim();
  const direct = await atPath(home, name);
  if (direct) return direct;
  const matches: { taskDir: TaskDir; runId: string; exact: boolean }[] = [];
  const source = /[./]/.test(name) ? (normaliseStoryUrl(name) ?? (await unlessMissing(realpath(name)))) : undefined;
  async function isKeptThere(taskDir: TaskDir): Promise<boolean> {
    const request = source && (await taskDir.readRequest().catch(() => undefined));
    return !!request && (findStoryUrl(request.tracker) ?? request.storyPath) === source;
  }
  const isOfBranch = async (dir: RunDir, runId: string) =>
    name.endsWith(`-${runId}`) && (await dir.read()).plan.branch === name;
  await TaskDir.forEach(home, async (taskDir) => {
    const taskId = basename(taskDir.path);
    const isTask = name === taskId || name === toWorkflowId(taskId) || (await isKeptThere(taskDir));
    const latest = isTask || taskId.startsWith(name) ? await taskDir.currentRunId() : undefined;
    if (isTask && !latest) throw new NoRunYetError(taskDir);
    for (const runId of await taskDir.runIds()) {
      const exact = runId === name || (isTask && runId === latest) || (await isOfBranch(taskDir.run(runId), runId));
      if (exact || runId === latest || runId.startsWith(name)) matches.push({ taskDir, runId, exact });
    }
  });
  const exact = matches.filter((match) => match.exact);
  const [match, ...others] = name ? (exact.length > 0 ? exact : matches) : [];
  if (!match)
    throw new InputError(
      `No run in ${home.runs} is named "${name}". "story-develop list" shows the runs and their tasks.`,
    );
  if (others.length > 0) {
    const names = [match, ...others].slice(0, 10).map(({ taskDir, runId }) => `${runId} (${basename(taskDir.path)})`);
    throw new InputError(`"${name}" fits ${others.length + 1} runs: ${names.sort().join(", ")}. Give more of the id.`);
  }
  return { taskDir: match.taskDir, dir: match.taskDir.run(match.runId) };
}

/** `<task id>/<run id>` is found without a search. */
async function atPath(home: Home, name: string): Promise<Found | undefined> {
  const [, taskId, runId = ""] = /^(\w[\w.:-]*)\/([0-9a-f]{8})$/.exec(name) ?? [];
  const path = taskId && (await unlessMissing(realpath(join(home.runs, taskId))));
  const taskDir = path ? new TaskDir(path) : undefined;
  return taskDir && (await taskDir.runIds()).includes(runId) ? { taskDir, dir: taskDir.run(runId) } : undefined;
}
