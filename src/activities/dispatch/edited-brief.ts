import { ApplicationFailure } from "@temporalio/activity";
import { TaskDir } from "../../adapters/run-store/task-dir.js";
import { LithosTracker } from "../../adapters/trackers/lithos/tracker.js";
import { keyOf } from "../../domain/dispatch/situation.js";
import { isMapping } from "../../domain/documents.js";
import { messageOf } from "../../domain/errors.js";
import type { Signal } from "../../domain/run/endings.js";
import { currentStop, type RunRecord } from "../../domain/run/record.js";
import type { RunRef } from "../../workflows/contract.js";

/** A `resume` that approves a brief approves it as it reads in its gate, where the operator may have edited it. */
export async function withEditedBrief(ref: RunRef, run: RunRecord, signal: Signal): Promise<Signal> {
  const stop = currentStop(run);
  const given = typeof signal.argument === "string" ? { answer: signal.argument } : (signal.argument ?? {});
  if (signal.name !== "resume" || stop?.status !== "held_for_brief_review" || !isMapping(given)) return signal;
  const { tracker } = await new TaskDir(ref.taskDir).readRequest();
  if (tracker?.kind !== "lithos" || typeof given.addendum === "string") return signal;
  const lithos = new LithosTracker(tracker);
  try {
    return { ...signal, argument: { ...given, addendum: await lithos.draftIn(keyOf(run, stop)) } };
  } catch (error) {
    throw ApplicationFailure.create({ type: "tracker_down", message: messageOf(error), nextRetryDelay: "1 minute" });
  } finally {
    await lithos.close();
  }
}
