import { toJson } from "../adapters/host/files.js";
import { replaceFile } from "../adapters/host/replace-file.js";
import { type RunSnapshot, reportOf, ServiceStoppedError, StoryClient, type StoryHandle } from "../client/index.js";
import { InputError } from "../domain/errors.js";
import { EXIT } from "../domain/run/endings.js";
import { refusalOf } from "../domain/run/result.js";
import { answer, answerJson } from "./output.js";
import type { OutputFlags } from "./output-flags.js";
import { Progress } from "./progress.js";
import { summarise } from "./summary.js";

/** Has the client act on a story, shows the run until it stops, prints the result and sets the exit code. */
export async function follow(
  flags: OutputFlags,
  act: (client: StoryClient) => Promise<StoryHandle>,
  exitCodeOf = (run: RunSnapshot): number => run.result?.exit_code ?? EXIT.succeeded,
): Promise<void> {
  const progress = new Progress();
  const client = new StoryClient({ onNotice: (message) => progress.note(message) });
  const interrupt = new AbortController();
  let handle: StoryHandle | undefined;
  let latest: RunSnapshot | undefined;
  try {
    handle = await act(client);
    if (handle.replayed) progress.note("This run has already stopped. Showing its result; nothing is spent.");
    process.once("SIGINT", () => interrupt.abort());
    const onProgress = (run: RunSnapshot | undefined) => {
      latest = run;
      progress.update(run);
    };
    const options = { onProgress, signal: interrupt.signal };
    const run = await (flags.detach ? handle.started(options) : handle.stopped(options)).finally(() =>
      progress.finish(),
    );

    if (flags.resultFile && run?.result) await replaceFile(flags.resultFile, toJson(run.result));
    await emitJson(flags, reportOf(handle.task.taskId, run));
    const lines = run ? summarise(run, client.webUiLink(run.workflowId)) : [`Submitted ${handle.task.taskId}.`];
    for (const line of lines) flags.json ? progress.note(line) : answer(line);
    process.exitCode = run?.result ? exitCodeOf(run) : EXIT.succeeded;
  } catch (error) {
    if (handle && (interrupt.signal.aborted || error instanceof ServiceStoppedError)) {
      const name = latest?.record.plan.runId ?? handle.task.taskId;
      progress.note(
        error instanceof ServiceStoppedError
          ? error.message
          : `The run goes on. The same command follows it again; "story-develop cancel ${name}" ends it.`,
      );
      await emitJson(flags, {
        ...reportOf(handle.task.taskId, latest),
        status: "interrupted",
        exit_code: EXIT.interrupted,
      });
      process.exitCode = EXIT.interrupted;
      return;
    }
    if (error instanceof InputError) {
      const refusal = refusalOf(handle?.task.taskId ?? "", error.message);
      if (flags.resultFile && handle) await replaceFile(flags.resultFile, toJson(refusal));
      await emitJson(flags, refusal);
    }
    throw error;
  } finally {
    await client.close();
  }
}

async function emitJson(flags: OutputFlags, value: unknown): Promise<void> {
  if (flags.json) answerJson(value);
  if (flags.jsonOut) await replaceFile(flags.jsonOut, toJson(value));
}
