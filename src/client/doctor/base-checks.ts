import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { removeTree } from "../../adapters/host/trees.js";
import { TaskDir } from "../../adapters/run-store/task-dir.js";
import { storyOfText } from "../../domain/dispatch/task.js";
import type { BaseReport } from "../../domain/gate/base-report.js";
import { requestSchema } from "../../domain/run/plan.js";
import type { Layer } from "../../domain/settings/layer.js";
import type { Refusal } from "../../workflows/contract.js";
import { type BaseCheckOptions, readBaseReport } from "../base-report.js";
import type { Courier } from "../courier.js";
import { passedBy } from "../request.js";
import { type Outcome, warn } from "./examine.js";

/** Has this host's worker run a checkout's checks on its base commit. */
export async function checkBase(
  { home, backend }: Courier,
  repo: string,
  layers: Layer[],
  options: BaseCheckOptions,
): Promise<BaseReport> {
  const taskId = `doctor-${randomBytes(6).toString("hex")}`;
  const taskDir = new TaskDir(join(home.service, taskId));
  const story = storyOfText("The checks of the base commit", "", taskId);
  try {
    await taskDir.writeRequest(requestSchema.parse({ taskId, repo, story, storyPath: null, criteria: null, layers }));
    const task = { taskId, taskDir: taskDir.path, host: await home.hostName() };
    await backend.send(task, { workflow: "doctor", title: story.title, repo, passEnv: passedBy({ layers }) }, {});
    const workflows = await backend.reach();
    options.signal?.addEventListener("abort", () => void workflows.cancel(taskId).catch(() => {}));
    const outcome = workflows.closed<Refusal | null>(taskId, new AbortController().signal).then((closed) => {
      if (closed !== "unknown" && "outcome" in closed) return closed.outcome;
      throw new Error(
        `They could not be run: ${closed === "unknown" ? "Temporal has lost the workflow" : closed.failure}.`,
      );
    });
    return await readBaseReport(taskDir, outcome, options);
  } finally {
    await removeTree(taskDir.path);
  }
}

export function outcomeOfCheck({ commands, passed, result, problem, output }: BaseReport["checks"][number]): Outcome {
  if (passed) return commands;
  const quoted = output && `\n${output}`;
  if (problem) return { status: "fail", detail: problem + quoted };
  return warn(`"${commands}" ${result} on the base commit. A run goes ahead all the same.${quoted}`);
}
