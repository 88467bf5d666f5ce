import { isCancellation, proxyActivities, sleep } from "@temporalio/workflow";
import { buildActivityOptions, getFailureCause } from "../activities.js";
import type { JobRef, TaskRef } from "../contract.js";
import { AFTER_ERROR_MS, hasRoomInHistory } from "../polling.js";
import { runJob } from "../run-job.js";
import type { StatusReporter } from "../status-reporter.js";
import type { GoAhead } from "./go-ahead.js";

type Move =
  | { move: "restart" }
  | { move: "end"; state: string; detail: string }
  | { move: "wait"; state: string; detail: string; ms: number }
  | { move: "dispatch"; state: string; detail: string; ms: number; job: JobRef; summary: string };

interface OldActivities {
  pollPr(ref: TaskRef, goAhead: boolean | string): Promise<Move>;
  settleJob(): Promise<void>;
}

/**
 * Replays the history of a watcher that version 0.1.0 started, when an activity made its decisions. Its first new poll
 * tells it to restart, and the new workflow goes on from the saved state. Gives the final state if watching has ended.
 */
export async function replayOldWatch(
  ref: TaskRef,
  goAhead: GoAhead,
  reporter: StatusReporter,
): Promise<string | undefined> {
  const { pollPr, settleJob } = proxyActivities<OldActivities>(
    buildActivityOptions(ref.host, "remote", "look at the PR"),
  );
  while (goAhead.isPending || hasRoomInHistory()) {
    const next = await pollPr(ref, goAhead.take()).catch(
      (error: unknown): Move => ({
        move: "wait",
        state: "needs_human",
        detail: getFailureCause(error),
        ms: AFTER_ERROR_MS,
      }),
    );
    if (next.move === "restart") {
      if (goAhead.isPending) continue;
      break;
    }
    reporter.showWatch(next);
    if (next.move === "end") return next.state;
    if (next.move === "dispatch" && (await runJob(next.job, next.summary, reporter)))
      await settleJob().catch((error: unknown) => {
        if (isCancellation(error)) throw error;
        return sleep(AFTER_ERROR_MS);
      });
    else await goAhead.sleep(next.ms);
  }
  return undefined;
}
