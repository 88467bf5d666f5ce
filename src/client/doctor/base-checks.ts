import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { readJson } from "../../adapters/host/files.js";
import { removeTree } from "../../adapters/host/trees.js";
import { TaskDir } from "../../adapters/run-store/task-dir.js";
import { storyOfText } from "../../domain/dispatch/task.js";
import { InputError } from "../../domain/errors.js";
import { BASE_REPORT, type BaseReport, baseReportSchema } from "../../domain/gate/base-report.js";
import { requestSchema } from "../../domain/run/plan.js";
import type { Layer } from "../../domain/settings/resolve.js";
import { clip } from "../../domain/text.js";
import type { Refusal } from "../../workflows/contract.js";
import type { Courier } from "../courier.js";
import { passedBy } from "../request.js";
import { type Outcome, warn } from "./examine.js";

/** Has this host's worker run a checkout's checks on its base commit. Aborting `signal` ends them. */
export async function checkBase(
  { home, backend }: Courier,
  repo: string,
  layers: Layer[],
  signal?: AbortSignal,
): Promise<BaseReport> {
  const taskId = `doctor-${randomBytes(6).toString("hex")}`;
  const taskDir = new TaskDir(join(home.service, taskId));
  const story = storyOfText("The checks of the base commit", "", taskId);
  try {
    await taskDir.writeRequest(requestSchema.parse({ taskId, repo, story, storyPath: null, criteria: null, layers }));
    const task = { taskId, taskDir: taskDir.path, host: await home.hostName() };
    await backend.send(task, { workflow: "doctor", title: story.title, repo, passEnv: passedBy({ layers }) }, {});
    const workflows = await backend.reach();
    signal?.addEventListener("abort", () => void workflows.cancel(taskId).catch(() => {}));
    const closed = await workflows.closed<Refusal | null>(taskId, new AbortController().signal);
    if (closed === "unknown" || "failure" in closed)
      throw new Error(
        `They could not be run: ${closed === "unknown" ? "Temporal has lost the workflow" : closed.failure}.`,
      );
    if (closed.outcome) throw new InputError(closed.outcome.refused);
    return (await readJson(join(taskDir.path, BASE_REPORT), baseReportSchema)) ?? { checks: [], notices: [] };
  } finally {
    await removeTree(taskDir.path);
  }
}

export function outcomeOfCheck({ name, required, outcome, commands, tail }: BaseReport["checks"][number]): Outcome {
  if (outcome === "passed") return commands;
  const [what, fix] =
    outcome === "timed_out"
      ? ["times out", "Raise develop_test_timeout"]
      : outcome === "failed"
        ? ["fails", "Fix the base, or declare another command in develop_check_commands"]
        : ["cannot run", "Install its tool, or declare another command in develop_check_commands"];
  const lastLines = clip(tail.trim().split("\n").slice(-8).join("\n"), 1000);
  const detail = `"${commands}" ${what} on the base commit. ${fix}; or set ${name} to off in develop_check_states.${lastLines && `\n${lastLines}`}`;
  return required ? { status: "fail", detail } : warn(detail);
}
