import {
  ActivityFailure,
  ApplicationFailure,
  CancellationScope,
  CancelledFailure,
  isCancellation,
} from "@temporalio/workflow";
import type { DevelopStatus, Ending } from "../../run/rules/endings.js";
import { activitiesOn, getFailureCause } from "../activities.js";
import {
  type DeliveryFailure,
  RUN_ENDED,
  type RunCursor,
  type TaskOutcome,
  type TaskRef,
  toSyncId,
  WAKE,
} from "../contract.js";
import { signalIfOpen } from "../signal-if-open.js";
import { StatusReporter } from "../status-reporter.js";
import { CommandInbox } from "./inbox.js";
import { develop, type LoopContext } from "./loop.js";

// What a story's workflow and a PR job's have in common.

/** The endings that leave nothing for the operator to decide. */
const CONCLUSIVE: readonly DevelopStatus[] = ["approved", "blocked", "unchanged"];

/** Runs a task's workflow. However that ends, a cancelled run is stopped and the task's credentials are forgotten. */
export async function runTask(
  task: TaskRef,
  body: (inbox: CommandInbox, reporter: StatusReporter) => Promise<TaskOutcome>,
): Promise<TaskOutcome> {
  const reporter = new StatusReporter();
  const inbox = new CommandInbox(reporter);
  const control = (summary: string) => activitiesOn(task.host, "control", summary);
  try {
    const outcome = await body(inbox, reporter);
    // A try can fail by itself after a cancel, and one that fails for a passing cause would be made again.
    if ("refused" in outcome && outcome.passing && CancellationScope.current().consideredCancelled)
      throw new CancelledFailure("cancelled while it was starting");
    if ("refused" in outcome)
      reporter.show({ status: "refused", doing: "It could not start. The workflow's result says why." });
    if ("declined" in outcome)
      reporter.show({ status: outcome.declined, doing: "No run was needed. The workflow's result says why." });
    return outcome;
  } catch (error) {
    inbox.close();
    if (isCancellation(error)) {
      await CancellationScope.nonCancellable(() => control("stop: cancelled").recordCancel(task));
      reporter.show({ status: "cancelled", doing: `To go on: \`story-develop resume ${task.taskId}\`.` });
    }
    throw error;
  } finally {
    inbox.close();
    await CancellationScope.nonCancellable(async () => {
      await control("forget the credentials").closeTask(task);
      await wakeTrackerSync(task);
      await wakeEpic(task);
    });
  }
}

/** It polls as well, so a signal that finds no sync workflow loses nothing. */
export async function wakeTrackerSync(task: TaskRef): Promise<void> {
  if (task.mirrored) await signalIfOpen(toSyncId(task.taskId), WAKE);
}

/** Tells a story's epic that the story has stopped or been delivered. The epic polls as well. */
export async function wakeEpic({ epicId }: TaskRef): Promise<void> {
  if (epicId) await signalIfOpen(epicId, WAKE);
}

export function isWorking({ phase }: RunCursor): boolean {
  return phase === "developing" || phase === "delivering";
}

export function toOutcome({ run, phase, ending }: RunCursor): TaskOutcome {
  return { runId: run.runId, phase, status: ending?.status ?? null };
}

/** Works until the next stop, and records it. */
export async function work(loop: LoopContext): Promise<RunCursor> {
  const { run, phase, stops, inbox } = loop;
  const { ending, undelivered } = await inbox.during(run, async () => {
    const asIs = phase === "delivering" ? loop.ending : null;
    const ending = asIs ?? (await develop(loop).catch(toEnding));
    return { ending, undelivered: asIs || CONCLUSIVE.includes(ending.status) ? await deliver(loop, ending) : null };
  });
  return activitiesOn(run.host, "control", `stop: ${ending.status}`).recordStop(run, stops + 1, ending, undelivered);
}

/** A forge that is down is waited for on a timer, which the signals `resume` and `pause` cut short. */
async function deliver(
  { run, reporter, job, inbox }: LoopContext,
  { status }: Ending,
): Promise<DeliveryFailure | null> {
  const what = job ? "publish the outcome" : "push and open the PR";
  reporter.show({ status: "delivering", doing: `The last step: ${what}.` });
  for (let retries = 0; ; retries++) {
    const commands = inbox.commandsTaken;
    const outcome = await activitiesOn(run.host, "remote", what)
      .deliverRun(run, status, retries)
      .catch((error: unknown) => ({ deliveryError: `Delivery failed: ${getFailureCause(error)}`, pushed: false }));
    if (!outcome || !("retryInMs" in outcome)) return outcome;
    await inbox.sleep(outcome.retryInMs, "until the forge is tried again", commands);
  }
}

function toEnding(error: unknown): Ending {
  const failure = error instanceof ActivityFailure ? error.cause : undefined;
  if (failure instanceof ApplicationFailure && failure.type === RUN_ENDED) return failure.details?.[0] as Ending;
  return { status: "infra_failed", summary: getFailureCause(error) };
}
