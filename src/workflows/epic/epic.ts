import {
  CancellationScope,
  condition,
  continueAsNew,
  getExternalWorkflowHandle,
  isCancellation,
  uuid4,
} from "@temporalio/workflow";
import { activitiesOn, getFailureCause } from "../activities.js";
import { type TaskRef, toWorkflowId } from "../contract.js";
import { runErrand } from "../errand.js";
import { AFTER_ERROR_MS, Alarm, hasRoomInHistory } from "../polling.js";
import { runJob, WAIT_FOR_OTHER_JOB_MS } from "../run-job.js";
import { StatusReporter } from "../status-reporter.js";
import { EpicCommands } from "./commands.js";

/**
 * Starts each of an epic's stories as a child once those that it depends on are delivered, and then checks them all
 * together. The children outlive each of its histories, and wake it when they stop. `carried` is described in `EpicPass`.
 */
export async function epic(ref: TaskRef, carried: string[] = []): Promise<{ state: string }> {
  const reporter = new StatusReporter({ hasRounds: false });
  const alarm = new Alarm();
  const commands = new EpicCommands(ref, () => {
    alarm.hasRung = true;
  });
  const control = (summary: string) => activitiesOn(ref.host, "control", summary);
  async function end(): Promise<void> {
    commands.close();
    await control("forget the credentials").closeTask(ref);
  }

  let keys = carried;
  try {
    while (hasRoomInHistory() || !commands.areApplied) {
      await condition(() => commands.areApplied);
      alarm.reset();
      try {
        const pass = await control("look at the stories").advanceEpic(ref, keys);
        keys = pass.keys;
        reporter.showWatch(pass);
        await Promise.all(pass.errands.map((errand) => runErrand(errand, reporter)));
        if (pass.isGateDue) await checkTogether(ref, reporter, alarm);
        else if (pass.ms !== null) await alarm.wait(pass.ms);
        else if (!alarm.hasRung && commands.areApplied) {
          await end();
          return { state: pass.state };
        }
      } catch (error) {
        reporter.showWatch({ state: "failing", detail: getFailureCause(error) });
        await alarm.wait(AFTER_ERROR_MS);
      }
    }
  } catch (error) {
    if (isCancellation(error)) {
      commands.close();
      await CancellationScope.nonCancellable(() => cancelStories(ref, reporter).finally(end));
      reporter.show({ status: "cancelled", doing: `To go on: \`story-develop resume ${ref.taskId}\`.` });
    }
    throw error;
  }
  return continueAsNew<typeof epic>(ref, keys);
}

async function checkTogether(ref: TaskRef, reporter: StatusReporter, alarm: Alarm): Promise<void> {
  const job = await activitiesOn(ref.host, "setup", "merge all the stories").openEpicGate(ref);
  if (!job) return;
  const outcome = await runJob(job, "The checks on all the stories together", reporter);
  if (outcome) await activitiesOn(ref.host, "control", "record the checks' result").closeEpicGate(ref, job, outcome);
  else await alarm.wait(WAIT_FOR_OTHER_JOB_MS);
}

/** A story that has a run is started if need be, so that it records the cancellation. */
async function cancelStories(ref: TaskRef, reporter: StatusReporter): Promise<void> {
  const active = await activitiesOn(ref.host, "control", "stop: cancelled").commandEpic(ref, {
    id: uuid4(),
    name: "cancel",
  });
  await Promise.allSettled(
    active.map(({ task, hasRun }) =>
      hasRun
        ? runErrand({ workflow: "story", task, title: task.taskId, order: "cancel" }, reporter)
        : getExternalWorkflowHandle(toWorkflowId(task.taskId)).cancel(),
    ),
  );
}
