import { type JobHandle, type JobKind, type JobReport, StoryClient } from "../client/index.js";
import { toJson } from "../host/files.js";
import { replaceFile } from "../host/replace-file.js";
import { EXIT } from "../run/rules/endings.js";
import { onInterrupt } from "./interrupt.js";
import { invocation, setExitCode } from "./invocation.js";
import type { JobFlags } from "./job-flags.js";
import { answer, answerJson } from "./output.js";
import { Progress } from "./progress.js";

/** Has the client start a job, shows it until it ends, prints its outcome and sets the exit code. */
export async function followJob<Kind extends JobKind>(
  flags: Pick<JobFlags, "json" | "jsonOut"> & { stdoutTaken?: boolean },
  start: (client: StoryClient) => Promise<JobHandle<Kind>>,
  describe: (report: JobReport<Kind>) => string[],
): Promise<JobReport<Kind> | undefined> {
  const progress = new Progress();
  const client = new StoryClient({ env: invocation().env, onNotice: (message) => progress.note(message) });
  const signal = onInterrupt();
  let job: JobHandle<Kind> | undefined;
  try {
    job = await start(client);
    const report = await job
      .outcome({ onProgress: (run) => progress.update(run), onPreparing: (line) => progress.note(line), signal })
      .finally(() => progress.finish());
    const failedToStart = report.run_id === null && report.exit_code !== EXIT.succeeded;
    for (const line of describe(report))
      flags.json || flags.stdoutTaken || failedToStart ? progress.note(line) : answer(line);
    if (flags.json) answerJson(report);
    if (flags.jsonOut) await replaceFile(flags.jsonOut, toJson(report));
    setExitCode(report.exit_code);
    return report;
  } catch (error) {
    if (!signal.aborted) throw error;
    await job?.pause();
    progress.note("Pausing. A turn or a check in progress finishes and is kept. The same command goes on from there.");
    if (flags.json) answerJson({ status: "interrupted", exit_code: EXIT.interrupted });
    setExitCode(EXIT.interrupted);
    return undefined;
  } finally {
    await client.close();
  }
}
