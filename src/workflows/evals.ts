import {
  CancellationScope,
  continueAsNew,
  defineSignal,
  executeChild,
  isCancellation,
  rootCause,
  setHandler,
  sleep,
  workflowInfo,
} from "@temporalio/workflow";
import { Board } from "./board.js";
import {
  type EvalBatch,
  type EvalEnd,
  type SampleEnd,
  type SampleRef,
  type TaskRef,
  workflowIdOf,
} from "./contract.js";
import { isWorking, work } from "./life.js";
import { Operator } from "./operator.js";
import { hasRoomInHistory } from "./polling.js";
import { causeOf, stepsOn } from "./steps.js";

const PAUSED: EvalEnd = { status: "interrupted", detail: "It was paused." };

/** Takes the samples that its report directory lacks, some at a time, and writes the report. */
export async function evaluation(ref: TaskRef): Promise<EvalEnd & { dropped?: boolean }> {
  const board = new Board({ hasRounds: false });
  const control = (summary: string) => stepsOn(ref.host, "control", summary);
  let paused = false;
  for (const name of ["pause", "resume"])
    setHandler(defineSignal(name), () => {
      paused = name === "pause";
    });

  async function takeAll(): Promise<EvalEnd | undefined> {
    while (!paused) {
      if (!hasRoomInHistory()) return undefined;
      const batch = await control("find the samples that are due").nextSamples(ref);
      if ("refused" in batch) return batch;
      if (batch.due.length === 0) return { status: "finished", detail: null };
      const halt = await takeBatch(ref, batch, board, () => paused);
      if (halt) return halt;
    }
    return PAUSED;
  }

  const end = await takeAll().catch(
    (error: unknown): EvalEnd => (isCancellation(error) ? PAUSED : { status: "infra_failed", detail: causeOf(error) }),
  );
  if (!end) return continueAsNew<typeof evaluation>(ref);
  const dropped = await CancellationScope.nonCancellable(() => control("write the report").finishEval(ref, end));
  board.show({
    status: dropped ? "dropped" : "refused" in end ? "refused" : end.status,
    doing: "The workflow's result says more.",
  });
  return { ...end, dropped };
}

/** A sample that has begun is seen to its end, since it is being paid for. */
async function takeBatch(
  ref: TaskRef,
  batch: EvalBatch,
  board: Board,
  isPaused: () => boolean,
): Promise<EvalEnd | undefined> {
  const { due, total, maxCostUsd, concurrency } = batch;
  let { done, spentUsd } = batch;
  let halt: EvalEnd | undefined;
  async function lane(): Promise<void> {
    while (!halt && !isPaused()) {
      const next = due.shift();
      if (!next) return;
      const leftUsd = maxCostUsd === null ? null : maxCostUsd - spentUsd;
      if (leftUsd !== null && leftUsd <= 0) {
        halt = { status: "cost_exceeded", detail: null };
        return;
      }
      board.show({
        status: "measuring",
        costUsd: spentUsd,
        doing: `${done} of ${total} are done, for $${spentUsd.toFixed(2)}.`,
      });
      const workflowId = `${workflowIdOf(ref.taskId)}/${next.key}`;
      const args: [SampleRef] = [{ ...ref, key: next.key, leftUsd }];
      const end = await executeChild(sample, { ...board.labelsFor(ref.taskId, next.key), workflowId, args }).catch(
        (error: unknown): SampleEnd => {
          const detail = `${next.key}: ${rootCause(error as Error)}`;
          return { costUsd: next.spentUsd, halt: isCancellation(error) ? PAUSED : { status: "infra_failed", detail } };
        },
      );
      spentUsd += end.costUsd - next.spentUsd;
      if (end.halt) halt ??= end.halt;
      else done++;
    }
  }
  await Promise.all(Array.from({ length: concurrency }, lane));
  return halt;
}

/** One run of the loop that a PR's job has, and then its judge or its probes. */
export async function sample(ref: SampleRef): Promise<SampleEnd> {
  const board = new Board();
  const operator = new Operator(board);
  try {
    const cursor = await stepsOn(ref.host, "control", "open the sample's run").openSample(ref);
    if (cursor && isWorking(cursor)) board.showRun(await work({ ...cursor, operator, board }));
    for (;;) {
      const end = await stepsOn(ref.host, "turns", "score it").closeSample(ref);
      if (!("wait" in end)) return end;
      await sleep(end.wait.ms, { summary: `the judge waits for a usage limit until ${end.wait.until}` });
    }
  } catch (error) {
    if (isCancellation(error))
      await CancellationScope.nonCancellable(() => stepsOn(ref.host, "control", "stop: cancelled").cancelSample(ref));
    throw error;
  }
}

/** What a Schedule starts: a new eval of the cases as they are now. `ref` is the schedule's. */
export async function scheduledEvaluation(ref: TaskRef): Promise<EvalEnd & { dropped?: boolean }> {
  const { runId, startTime } = workflowInfo();
  const begun = await stepsOn(ref.host, "control", "build the cases").beginScheduled(ref, {
    at: startTime.getTime(),
    salt: runId,
  });
  if ("refused" in begun) return begun;
  return executeChild(evaluation, { workflowId: workflowIdOf(begun.taskId), args: [begun] });
}
