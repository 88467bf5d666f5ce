import {
  ApplicationFailure,
  CancellationScope,
  continueAsNew,
  defineSignal,
  defineUpdate,
  executeChild,
  isCancellation,
  rootCause,
  setHandler,
  sleep,
  workflowInfo,
} from "@temporalio/workflow";
import { activitiesOn, getFailureCause } from "../activities.js";
import {
  COMMAND_FAILURES,
  type EvalBatch,
  type EvalEnd,
  type SampleEnd,
  type SampleRef,
  type TaskRef,
  toWorkflowId,
} from "../contract.js";
import { hasRoomInHistory } from "../polling.js";
import { CommandInbox } from "../run/inbox.js";
import { isWorking, work } from "../run/lifecycle.js";
import { StatusReporter } from "../status-reporter.js";

/** Costs are rounded to this amount, so a smaller budget counts as none. */
const MIN_USD = 0.000_001;
const PAUSED: EvalEnd = { status: "interrupted", detail: "It was paused." };

/** Takes every sample that the report directory does not have yet, in batches, and then writes the report. */
export async function evaluation(ref: TaskRef): Promise<EvalEnd & { dropped?: boolean }> {
  const reporter = new StatusReporter({ hasRounds: false });
  const control = (summary: string) => activitiesOn(ref.host, "control", summary);
  let paused = false;
  let isClosing = false;
  for (const name of ["pause", "resume"]) {
    const receive = () => {
      paused = name === "pause";
    };
    // The sender of a refused `resume` starts the next workflow. A late `pause` has nothing left to stop.
    const validator = () => {
      if (isClosing && name === "resume")
        throw ApplicationFailure.nonRetryable("The eval is ending.", COMMAND_FAILURES.closing);
    };
    setHandler(defineSignal(name), receive);
    setHandler(defineUpdate(name), receive, { validator });
  }

  async function takeAll(): Promise<EvalEnd | undefined> {
    while (!paused) {
      if (!hasRoomInHistory()) return undefined;
      const batch = await control("find the samples that are due").nextSamples(ref);
      if ("refused" in batch) return batch;
      if (batch.due.length === 0) return { status: "finished", detail: null };
      const halt = await takeBatch(ref, batch, reporter, () => paused);
      if (halt) return halt;
    }
    return PAUSED;
  }

  const end = await takeAll().catch(
    (error: unknown): EvalEnd =>
      isCancellation(error) ? PAUSED : { status: "infra_failed", detail: getFailureCause(error) },
  );
  if (!end) return continueAsNew<typeof evaluation>(ref);
  isClosing = true;
  const dropped = await CancellationScope.nonCancellable(() => control("write the report").finishEval(ref, end));
  reporter.show({
    status: dropped ? "dropped" : "refused" in end ? "refused" : end.status,
    doing: "The workflow's result says more.",
  });
  return { ...end, dropped };
}

/**
 * Takes a batch of samples concurrently, and returns the reason if the eval has to stop. A sample that has started always
 * finishes, since it is being paid for. Under a cost limit each sample gets a share of the remaining budget. If a share
 * proves too small, the remaining samples run one at a time, each with the whole remaining budget.
 */
async function takeBatch(
  ref: TaskRef,
  batch: EvalBatch,
  reporter: StatusReporter,
  isPaused: () => boolean,
): Promise<EvalEnd | undefined> {
  const { due, total, maxCostUsd } = batch;
  let { done, spentUsd, concurrency } = batch;
  let running = 0;
  let reservedUsd = 0;
  let halt: EvalEnd | undefined;
  async function takeSamplesInTurn(): Promise<void> {
    while (!halt && !isPaused() && running < concurrency) {
      const leftUsd = maxCostUsd === null ? null : (maxCostUsd - spentUsd - reservedUsd) / (concurrency - running);
      const next = due[0];
      if (!next) return;
      if (leftUsd !== null && leftUsd < MIN_USD) {
        if (running === 0) halt = { status: "cost_exceeded", detail: null };
        return;
      }
      due.shift();
      const hadWholeBudget = concurrency === 1;
      running++;
      reservedUsd += leftUsd ?? 0;
      reporter.show({
        status: "measuring",
        costUsd: spentUsd,
        doing: `${done} of ${total} are done, for $${spentUsd.toFixed(2)}.`,
      });
      const end = await takeSample({ ...ref, key: next.key, leftUsd }, next.spentUsd, reporter);
      running--;
      reservedUsd -= leftUsd ?? 0;
      spentUsd += end.costUsd - next.spentUsd;
      if (!end.halt) done++;
      else if (hadWholeBudget || !("status" in end.halt) || end.halt.status !== "cost_exceeded") halt ??= end.halt;
      else {
        concurrency = 1;
        due.unshift({ key: next.key, spentUsd: end.costUsd });
      }
    }
  }
  await Promise.all(Array.from({ length: concurrency }, takeSamplesInTurn));
  return halt;
}

function takeSample(ref: SampleRef, spentUsd: number, reporter: StatusReporter): Promise<SampleEnd> {
  const workflowId = `${toWorkflowId(ref.taskId)}/${ref.key}`;
  return executeChild(sample, { ...reporter.buildChildLabels(ref, ref.key), workflowId, args: [ref] }).catch(
    (error: unknown) => {
      const detail = `${ref.key}: ${rootCause(error as Error)}`;
      return { costUsd: spentUsd, halt: isCancellation(error) ? PAUSED : { status: "infra_failed", detail } };
    },
  );
}

/** Takes one sample: runs the same loop as a review or a converge, and then scores it with the judge or the probes. */
export async function sample(ref: SampleRef): Promise<SampleEnd> {
  const reporter = new StatusReporter();
  const inbox = new CommandInbox(reporter);
  try {
    const cursor = await activitiesOn(ref.host, "setup", "open the sample's run").openSample(ref);
    if (cursor && isWorking(cursor)) reporter.showRun(await work({ ...cursor, inbox, reporter }));
    for (;;) {
      const end = await activitiesOn(ref.host, "turns", "score it").closeSample(ref);
      if (!("wait" in end)) return end;
      await sleep(end.wait.ms, { summary: `the judge waits for a usage limit until ${end.wait.until}` });
    }
  } catch (error) {
    if (isCancellation(error))
      await CancellationScope.nonCancellable(() =>
        activitiesOn(ref.host, "control", "stop: cancelled").cancelSample(ref),
      );
    throw error;
  } finally {
    inbox.close();
  }
}

/** The workflow that a Schedule starts. It runs a new eval of the cases as they are now. `ref` names the schedule. */
export async function scheduledEvaluation(ref: TaskRef): Promise<EvalEnd & { dropped?: boolean }> {
  const { runId, startTime } = workflowInfo();
  const begun = await activitiesOn(ref.host, "setup", "build the cases").beginScheduled(ref, {
    at: startTime.getTime(),
    salt: runId,
  });
  if ("refused" in begun) return begun;
  return executeChild(evaluation, { workflowId: toWorkflowId(begun.taskId), args: [begun] });
}
