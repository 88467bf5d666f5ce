import { findCurrentStop, type RunRecord } from "../run/rules/record.js";
import type { TaskDir } from "../run/store/task-dir.js";
import { getTracker } from "./index.js";
import { makeQuestionKey } from "./rules/story-status.js";

/** The tracker's current draft of a brief that is held for review. Undefined if the tracker has none. */
export async function readEditedDraft(taskDir: TaskDir, run: RunRecord): Promise<string | undefined> {
  const stop = findCurrentStop(run);
  if (stop?.status !== "held_for_brief_review") return undefined;
  const { tracker } = await taskDir.readRequest();
  return tracker ? getTracker(tracker).readEditedBrief?.(tracker, makeQuestionKey(run, stop)) : undefined;
}
