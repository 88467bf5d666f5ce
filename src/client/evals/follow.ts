import { setTimeout as sleep } from "node:timers/promises";
import { type EvalDir, ReportDir } from "../../evals/eval-dir.js";
import { type EvalPlan, listUnits } from "../../evals/rules/plan.js";
import type { Sample } from "../../evals/rules/sample.js";
import { InputError } from "../../lib/errors.js";
import { makeEvalTaskId } from "../../run/rules/identity.js";
import type { EvalEnd } from "../../workflows/contract.js";
import { passedBy } from "../request.js";
import { UNSERVED, type WorkflowSender } from "../task-sender.js";

export interface EvalProgress {
  id: string;
  report_dir: string;
  done: number;
  total: number;
  crashed: number;
  cost_usd: number;
}

export interface FollowOptions {
  onProgress?: ((progress: EvalProgress) => void) | undefined;
  /** Aborting it pauses the eval: the samples that have begun are finished, and no more begin. */
  signal?: AbortSignal | undefined;
}

const LOOK_MS = 300;

/** An eval's workflow, from a command. */
export class EvalRun {
  constructor(
    private readonly sender: WorkflowSender,
    readonly dir: EvalDir,
    readonly plan: EvalPlan,
  ) {}

  private get taskId(): string {
    return makeEvalTaskId(this.plan.id);
  }

  /** Starts it unless it is open. */
  async send(name: "resume" | "pause"): Promise<void> {
    const { sender, plan, taskId } = this;
    const task = { taskId, taskDir: this.dir.path, host: await sender.home.hostName() };
    const subject = {
      workflow: "evaluation" as const,
      title: `Eval ${plan.id}`,
      repo: "evals",
      passEnv: passedBy(plan),
    };
    const { served } = await sender.backend.send(task, subject, {
      command: { name, argument: {}, needsNoAnswer: true },
    });
    if (!served) sender.notify(UNSERVED);
  }

  /** Runs it to its end, through any crash of the embedded service. */
  async follow({ onProgress, signal }: FollowOptions): Promise<Exclude<EvalEnd, { refused: string }>> {
    const { backend } = this.sender;
    const look = this.progress(onProgress);
    for (;;) {
      const paused = signal?.aborted ?? false;
      await this.send(paused ? "pause" : "resume");
      const waiting = new AbortController();
      const closing = backend.workflows
        ?.closed<EvalEnd>(this.taskId, waiting.signal)
        .catch(() => sleep(LOOK_MS, "unknown" as const));
      try {
        for (;;) {
          const closed = await Promise.race([closing, sleep(LOOK_MS, undefined)]);
          await look();
          if (closed && closed !== "unknown") {
            if ("failure" in closed)
              throw new Error(`The eval's workflow has failed: ${closed.failure}. The same command continues it.`);
            if ("refused" in closed.outcome) throw new InputError(closed.outcome.refused);
            if (closed.outcome.status === "finished") await this.dir.collect();
            return closed.outcome;
          }
          if ((await backend.needsRestart()) || closed || (signal?.aborted ?? false) !== paused) break;
        }
      } finally {
        waiting.abort();
      }
    }
  }

  private progress(onProgress: FollowOptions["onProgress"]): () => Promise<void> {
    const { id, reportDir, limits } = this.plan;
    const reports = new ReportDir(reportDir);
    let open = listUnits(this.plan);
    const total = open.length;
    const taken: Sample[] = [];
    let looked = false;
    return async () => {
      // They are begun in order, so past the first look only the front of the queue can have changed.
      const front = looked ? open.slice(0, 4 * limits.concurrency) : open;
      const samples = await reports.readSamples(front);
      const before = taken.length;
      taken.push(...samples.flatMap((sample) => sample ?? []));
      open = open.filter((_, index) => !samples[index]);
      const [crashed, cost_usd] = [
        taken.filter(({ error }) => error).length,
        taken.reduce((sum, sample) => sum + sample.cost_usd, 0),
      ];
      if (!looked || taken.length > before)
        onProgress?.({ id, report_dir: reportDir, done: taken.length, total, crashed, cost_usd });
      looked = true;
    };
  }
}
