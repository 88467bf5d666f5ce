import type { JobHandle, JobKind, JobReport, StoryClient } from "../client/index.js";
import { EXIT } from "../run/rules/endings.js";
import { onInterrupt } from "./interrupt.js";
import { setExitCode } from "./invocation.js";
import { describeJobReport } from "./job-summary.js";
import { answer, answerJson, writeJsonTo } from "./output.js";
import type { OutputFlags } from "./output-flags.js";
import { Progress } from "./progress.js";
import { withClient } from "./run-command.js";

/** Starts a review, converge or merge-gate, shows its progress, prints its outcome and sets the exit code. */
export function followJob<Kind extends JobKind>(
  kind: Kind,
  flags: OutputFlags & { stdoutTaken?: boolean },
  start: (client: StoryClient) => Promise<JobHandle<Kind>>,
): Promise<JobReport<Kind> | undefined> {
  const progress = new Progress();
  const signal = onInterrupt();
  return withClient(async (client) => {
    let job: JobHandle<Kind> | undefined;
    try {
      job = await start(client);
      const report = await job
        .outcome({ onProgress: progress.update, onPreparing: progress.note, signal })
        .finally(progress.finish);
      const failedToStart = report.run_id === null && report.exit_code !== EXIT.succeeded;
      const print = flags.json || flags.stdoutTaken || failedToStart ? progress.note : answer;
      print(describeJobReport(kind, report).join("\n"));
      if (flags.json) answerJson(report);
      await writeJsonTo(flags.jsonOut, report);
      setExitCode(report.exit_code);
      return report;
    } catch (error) {
      if (!signal.aborted) throw error;
      await job?.pause();
      progress.note(
        "Pausing. A turn or a check in progress finishes and is kept. The same command goes on from there.",
      );
      if (flags.json) answerJson({ status: "interrupted", exit_code: EXIT.interrupted });
      setExitCode(EXIT.interrupted);
      return undefined;
    }
  }, progress.note);
}
