import { unframed } from "../../brief-review/rules/brief.js";
import { InputError } from "../../lib/errors.js";
import { currentStop, type RunRecord } from "../../run/rules/record.js";
import type { TaskDir } from "../../run/store/task-dir.js";
import { makeQuestionKey } from "../rules/story-status.js";
import { withLithos } from "./client.js";
import { Gates } from "./gates.js";

export const HEADING_LOST = "The gate's description has lost one of the two headings that the addendum goes between.";

/** A held run's draft as it reads in its gate, where the operator may have edited it. Undefined if it has no gate. */
export async function editedDraft(taskDir: TaskDir, run: RunRecord): Promise<string | undefined> {
  const stop = currentStop(run);
  if (stop?.status !== "held_for_brief_review") return undefined;
  const { tracker } = await taskDir.readRequest();
  if (tracker?.kind !== "lithos") return undefined;
  const gate = await withLithos(tracker, async (lithos) =>
    (await Gates.of(lithos, tracker.id)).find(makeQuestionKey(run, stop)),
  );
  const draft = gate && unframed(gate.description);
  if (gate && draft === undefined) throw new InputError(`${HEADING_LOST} Put it back, or give --addendum-file.`);
  return draft;
}
