import { unframeDraft } from "../../brief-review/rules/brief.js";
import { InputError } from "../../lib/errors.js";
import { withLithos } from "./client.js";
import { Gates } from "./gates.js";
import type { LithosRef } from "./rules/ref.js";

export const HEADING_LOST = "The gate's description has lost one of the two headings that the addendum goes between.";

/** Reads a brief review's draft from its gate, where the operator may have edited it. Undefined if there is no gate. */
export async function readEditedBrief(ref: LithosRef, questionKey: string): Promise<string | undefined> {
  const gate = await withLithos(ref, async (lithos) => (await Gates.of(lithos, ref.id)).find(questionKey));
  if (!gate) return undefined;
  const draft = unframeDraft(gate.description);
  if (draft === undefined) throw new InputError(`${HEADING_LOST} Put it back, or give --addendum-file.`);
  return draft;
}
