import { CancellationScope } from "@temporalio/workflow";
import { activitiesOn } from "../activities.js";
import type { Refusal, TaskRef } from "../contract.js";

/** Runs a project's checks on its base commit, with the worker and the sandbox that a story would have. */
export async function doctor(task: TaskRef): Promise<Refusal | null> {
  try {
    return await activitiesOn(task.host, "setup", "run the checks on the base commit").checkBase(task);
  } finally {
    await CancellationScope.nonCancellable(() =>
      activitiesOn(task.host, "control", "forget the credentials").closeTask(task),
    );
  }
}
