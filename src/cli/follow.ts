import {
  NotAStoryError,
  RefusedError,
  type RunSnapshot,
  StoryClient,
  type StoryHandle,
  toRunReport,
  type WaitOptions,
} from "../client/index.js";
import { toJson } from "../host/files.js";
import { replaceFile } from "../host/replace-file.js";
import { InputError, UnreachableError } from "../lib/errors.js";
import { EXIT } from "../run/rules/endings.js";
import { buildRefusal, type StoryResult } from "../run/rules/result.js";
import { describeFailure } from "./failure.js";
import { onInterrupt } from "./interrupt.js";
import { invocation, setExitCode } from "./invocation.js";
import { answer, answerJson } from "./output.js";
import type { OutputFlags } from "./output-flags.js";
import { Progress } from "./progress.js";
import { summarise } from "./summary.js";

/** lithos-loom's exit code for a PR's run given to a story's command. */
const NOT_A_STORY = 2;

/** How one command differs from another in following a run. */
export interface CommandBehavior {
  /** It has set agents to work, so Ctrl-C pauses the run. */
  pauses?: boolean;
  /** A runner ends its plugin with SIGTERM, and wants a result file whatever happens. */
  plugin?: { taskId: string };
  /** What to print of a run, in place of its summary. */
  describe?(run: RunSnapshot): string[];
  chooseExitCode?(run: RunSnapshot): number;
  /** Its exit code for bad input. */
  refused?: number;
  /** More fields for its JSON. */
  report?(run: RunSnapshot): object;
  /** More to do once the run has stopped. It gives the lines to print. */
  afterwards?(client: StoryClient, run: RunSnapshot, waiting: WaitOptions): Promise<string[]>;
}

/** Has the client act on a story, shows the run until it stops, prints the result and sets the exit code. */
export async function follow(
  flags: OutputFlags,
  behavior: CommandBehavior,
  act: (client: StoryClient) => Promise<StoryHandle>,
): Promise<void> {
  const progress = new Progress();
  const client = new StoryClient({ env: invocation().env, onNotice: (message) => progress.note(message) });
  const signal = onInterrupt(behavior.plugin ? ["SIGINT", "SIGTERM"] : undefined);
  let handle: StoryHandle | undefined;
  let latest: RunSnapshot | undefined;
  const knownTask = () => handle?.taskId ?? behavior.plugin?.taskId;

  async function emit(result: StoryResult | null | undefined, run: RunSnapshot | undefined, more = {}): Promise<void> {
    const taskId = knownTask() ?? run?.record.plan.taskId;
    const json = { ...(taskId && toRunReport(taskId, run)), ...result, ...(run && behavior.report?.(run)), ...more };
    if (flags.json) answerJson(json);
    if (flags.jsonOut) await replaceFile(flags.jsonOut, toJson(json));
    if (flags.resultFile && result && knownTask()) await replaceFile(flags.resultFile, toJson(result));
  }

  async function windUp(): Promise<void> {
    const name = latest?.record.plan.runId ?? handle?.taskId;
    if (behavior.pauses) await handle?.pause();
    if (name)
      progress.note(
        behavior.pauses
          ? pausing(name, latest !== undefined)
          : `It goes on. To follow it: story-develop attach ${name}`,
      );
    const result = { ...buildRefusal(knownTask() ?? "", ""), status: "interrupted" as const, error: null };
    await emit(
      { ...result, exit_code: EXIT.interrupted },
      latest,
      behavior.pauses && { develop_status: "interrupted" },
    );
    setExitCode(EXIT.interrupted);
  }

  try {
    handle = await act(client);
    if (handle.replayed) progress.note("This run has already stopped. Showing its result; nothing is spent.");
    const onProgress = (run: RunSnapshot | undefined) => {
      latest = run;
      progress.update(run);
    };
    const viewer = { onProgress, onPreparing: (line: string) => progress.note(line), signal };
    const waiting = flags.detach ? handle.started(viewer) : handle.stopped(viewer);
    const run = await waiting.finally(() => progress.finish());
    const lines = run
      ? (behavior.describe?.(run) ?? summarise(run, await client.whereIs(run.workflowId)))
      : [`Submitted ${handle.taskId}.`];
    const print = (line: string) => (flags.json ? progress.note(line) : answer(line));
    lines.forEach(print);
    const more =
      run && (await behavior.afterwards?.(client, run, { onProgress: (next) => progress.update(next), signal }));
    progress.finish();
    more?.forEach(print);
    const exitCode = run?.result ? (behavior.chooseExitCode?.(run) ?? run.result.exit_code) : EXIT.succeeded;
    await emit(run?.result, run, run?.result ? { exit_code: exitCode } : {});
    setExitCode(exitCode);
  } catch (error) {
    if (signal.aborted) return await windUp();
    // To a runner, 20 means that it must never try again.
    const passing = behavior.plugin && error instanceof UnreachableError;
    const refused = passing ? EXIT.failed : error instanceof NotAStoryError ? NOT_A_STORY : behavior.refused;
    const { message, exitCode } = describeFailure(error, refused);
    progress.note(exitCode === EXIT.interrupted ? message : `error: ${message}`);
    setExitCode(exitCode);
    const run = error instanceof RefusedError ? error.run : error instanceof InputError ? undefined : latest;
    await emit(unfinished(knownTask() ?? run?.record.plan.taskId ?? "", error, message, exitCode), run);
  } finally {
    await client.close();
  }
}

function pausing(name: string, hasRun: boolean): string {
  return [
    "Pausing. A turn or a check in progress finishes and is kept, and nothing new starts.",
    `  story-develop resume ${name}   # go on${hasRun ? "" : ", once it has been prepared"}; so does run`,
    `  story-develop cancel ${name}   # end it now`,
  ].join("\n");
}

/** The result of a command that has none from its run. */
function unfinished(taskId: string, error: unknown, message: string, exitCode: number): StoryResult {
  const result = { ...buildRefusal(taskId, message), exit_code: exitCode };
  if (error instanceof InputError && !(error instanceof UnreachableError && exitCode === EXIT.failed)) return result;
  const status = exitCode === EXIT.interrupted ? "interrupted" : "failed";
  return { ...result, status, error: { category: "environment", message, retriable: true } };
}
