import { z } from "zod";
import { divideFairly } from "../../../lib/fair-share.js";
import { clip, printable } from "../../../lib/text.js";
import { KINDS } from "./labels.js";
import { isBareReceipt, type LabComment } from "./thread.js";

/** The route name of a lab issue's sync workflow. The host config file has no route of this name. */
export const LAB_ROUTE = "lab loop";

/** The part of a run's plan that describes a lab agent's work on an issue. */
export const assignmentSchema = z.object({
  agent: z.string(),
  number: z.int(),
  kind: z.enum(KINDS).nullable(),
  /** The agents that it can hand off to. */
  others: z.array(z.string()),
  /** The branch that it continues from, and that branch's commit. */
  from: z.object({ branch: z.string(), sha: z.string() }).nullable(),
  thread: z.array(z.object({ by: z.string(), body: z.string() })),
});
export type Assignment = z.infer<typeof assignmentSchema>;

/** Any issue but a `kind:build` one is a single turn, with no checks and no panel. */
export function isSingleTurn({ kind }: Pick<Assignment, "kind">): boolean {
  return kind !== "build";
}

const MAX_COMMENTS = 200;

/**
 * The comments that an agent is shown, cut to about `budget` characters. Untrusted ones and bare claims are left out.
 */
export function selectThread(comments: readonly LabComment[], budget = 120_000): Assignment["thread"] {
  const shown = comments.filter((comment) => comment.trusted && !isBareReceipt(comment)).slice(-MAX_COMMENTS);
  const shares = divideFairly(
    shown.map(({ body }) => body.length),
    budget,
  );
  return shown.map(({ by, body }, index) => ({ by, body: clip(printable(body).trim(), shares[index] ?? 0) }));
}
