import { setTimeout as sleep } from "node:timers/promises";
import type { OpenEval } from "../../evals/open.js";
import { createProgressPoller, type EvalProgress } from "../../evals/progress.js";
import { InputError } from "../../lib/errors.js";
import { makeEvalTaskId } from "../../run/rules/identity.js";
import type { EvalEnd } from "../../workflows/contract.js";
import { listPassedVariables } from "../request.js";
import { UNSERVED, type WorkflowSender } from "../task-sender.js";

export interface FollowOptions {
  onProgress?: ((progress: EvalProgress) => void) | undefined;
  /** Aborting it pauses the eval: samples in progress finish, and no new ones start. */
  signal?: AbortSignal | undefined;
}

const POLL_MS = 300;

/** Sends a command to an eval's workflow, starting it first if it is not running. */
export async function commandEval(
  sender: WorkflowSender,
  { dir, plan }: OpenEval,
  name: "resume" | "pause",
): Promise<void> {
  const task = { taskId: makeEvalTaskId(plan.id), taskDir: dir.path, host: await sender.home.hostName() };
  const subject = {
    workflow: "evaluation" as const,
    title: `Eval ${plan.id}`,
    repo: "evals",
    passEnv: listPassedVariables(plan),
  };
  const { served } = await sender.backend.send(task, subject, { command: { name, argument: {} } });
  if (!served) sender.notify(UNSERVED);
}

/**
 * Runs an eval and waits for its end. If the embedded service crashes, it is restarted and the eval continues.
 * Without `collects`, the same command finds the eval again even after it has finished.
 */
export async function followEval(
  sender: WorkflowSender,
  evaluation: OpenEval,
  { onProgress, signal }: FollowOptions,
  { collects = true } = {},
): Promise<Exclude<EvalEnd, { refused: string }>> {
  const { backend } = sender;
  const pollProgress = createProgressPoller(evaluation.plan, onProgress);
  for (;;) {
    const paused = signal?.aborted;
    await commandEval(sender, evaluation, paused ? "pause" : "resume");
    const waiting = new AbortController();
    const closing = backend.workflows
      ?.closed<EvalEnd>(makeEvalTaskId(evaluation.plan.id), waiting.signal)
      .catch(() => sleep(POLL_MS, "unknown" as const));
    try {
      for (;;) {
        const closed = await Promise.race([closing, sleep(POLL_MS, undefined)]);
        await pollProgress();
        if (closed && closed !== "unknown") {
          if ("failure" in closed)
            throw new Error(`The eval's workflow has failed: ${closed.failure}. The same command continues it.`);
          if ("refused" in closed.outcome) throw new InputError(closed.outcome.refused);
          if (collects && closed.outcome.status === "finished") await evaluation.dir.markCollected();
          return closed.outcome;
        }
        // Send again if the service crashed, the connection was lost, or the caller has asked for a pause.
        if ((await backend.needsRestart()) || closed || signal?.aborted !== paused) break;
      }
    } finally {
      waiting.abort();
    }
  }
}
