import { randomBytes } from "node:crypto";
import { join } from "node:path";
import type { BaseReport } from "../../checks/rules/base-report.js";
import type { Layer } from "../../config/rules/layer.js";
import { removeTree } from "../../host/trees.js";
import { type BaseCheckOptions, readBaseReport } from "../../planning/base-report.js";
import { requestSchema } from "../../run/rules/plan.js";
import { parseTrackerText } from "../../run/rules/story.js";
import { TaskDir } from "../../run/store/task-dir.js";
import type { Refusal } from "../../workflows/contract.js";
import { listPassedVariables } from "../request.js";
import type { WorkflowSender } from "../task-sender.js";
import { type Outcome, warn } from "./examine.js";

/** Makes this host's worker run a checkout's checks on its base commit. */
export async function checkBase(
  { home, backend }: WorkflowSender,
  repo: string,
  layers: Layer[],
  options: BaseCheckOptions,
): Promise<BaseReport> {
  const taskId = `doctor-${randomBytes(6).toString("hex")}`;
  const taskDir = new TaskDir(join(home.service, taskId));
  const story = parseTrackerText("The checks of the base commit", "", taskId);
  try {
    await taskDir.writeRequest(requestSchema.parse({ taskId, repo, story, storyPath: null, criteria: null, layers }));
    const task = { taskId, taskDir: taskDir.path, host: await home.hostName() };
    await backend.send(
      task,
      { workflow: "doctor", title: story.title, repo, passEnv: listPassedVariables({ layers }) },
      {},
    );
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

export function toOutcome({ commands, passed, result, problem, output }: BaseReport["checks"][number]): Outcome {
  if (passed) return commands;
  const quoted = output && `\n${output}`;
  if (problem) return { status: "fail", detail: problem + quoted };
  return warn(`"${commands}" ${result} on the base commit. A run goes ahead all the same.${quoted}`);
}
