import { ApplicationFailure } from "@temporalio/activity";
import { getErrorMessage, isLastingInputError } from "../../lib/errors.js";
import { isMapping } from "../../lib/mapping.js";
import type { Signal } from "../../run/rules/endings.js";
import type { RunRecord } from "../../run/rules/record.js";
import { TaskDir } from "../../run/store/task-dir.js";
import type { RunRef } from "../../workflows/contract.js";
import { readEditedDraft } from "../edited-brief.js";

/** Adds the draft from the tracker to a `resume` that approves a brief, since the operator may have edited it there. */
export async function withEditedBrief(
  ref: RunRef,
  run: RunRecord,
  signal: Signal,
): Promise<Signal | { ignored: string }> {
  const given = typeof signal.argument === "string" ? { answer: signal.argument } : (signal.argument ?? {});
  if (signal.name !== "resume" || !isMapping(given) || typeof given.addendum === "string") return signal;
  try {
    const addendum = await readEditedDraft(new TaskDir(ref.taskDir), run);
    return addendum === undefined ? signal : { ...signal, argument: { ...given, addendum } };
  } catch (error) {
    if (isLastingInputError(error)) return { ignored: error.message };
    throw ApplicationFailure.create({
      type: "tracker_down",
      message: getErrorMessage(error),
      nextRetryDelay: "1 minute",
    });
  }
}
