import { z } from "zod";
import { CHECK_NAMES, type CheckName } from "../../config/rules/check-names.js";
import { shellQuote } from "../../lib/shell.js";

/** `format` and then `regenerate` may each commit; `round` checks run side by side; `candidate` ones only on a would-be approval. */
const CHECK_STAGES = ["format", "regenerate", "round", "candidate"] as const;
export type CheckStage = (typeof CHECK_STAGES)[number];

interface CheckKind {
  stage: CheckStage;
  /** Its output lists faults by file and line. A test run's does not. */
  parsed?: true;
}

export const CHECK_KINDS: Record<CheckName, CheckKind> = {
  format: { stage: "format" },
  regenerate: { stage: "regenerate" },
  lint: { stage: "round", parsed: true },
  typecheck: { stage: "round", parsed: true },
  test: { stage: "round" },
  sast: { stage: "round", parsed: true },
  "dep-audit": { stage: "candidate", parsed: true },
  coverage: { stage: "candidate" },
  semgrep: { stage: "candidate", parsed: true },
  "repo-parity": { stage: "candidate" },
  proof: { stage: "round" },
  integrity: { stage: "round" },
  secrets: { stage: "round" },
};

export const commandSchema = z.object({
  /** Relative to the repo's root, which is "". */
  dir: z.string(),
  line: z.string(),
  /** Folders, relative to the root, that come first on PATH. */
  bin: z.array(z.string()),
  /** It exits 0 on warnings. New ones are read all the same, and either reported or taken for a failure. */
  warnings: z.enum(["report", "fail"]).optional(),
});
export type Command = z.infer<typeof commandSchema>;

export const checkSchema = z.object({
  name: z.enum(CHECK_NAMES),
  required: z.boolean(),
  stage: z.enum(CHECK_STAGES),
  source: z.enum(["declared", "detected", "built-in"]),
  /** One for each project in the repo. All must pass. */
  commands: z.array(commandSchema),
});
export type Check = z.infer<typeof checkSchema>;

/** A check of the profile that is not run, for the whole repo or for one of its projects. */
export const skippedCheckSchema = z.object({ name: z.enum(CHECK_NAMES), reason: z.string() });
export type SkippedCheck = z.infer<typeof skippedCheckSchema>;

export function describeCommand({ dir, line }: Pick<Command, "dir" | "line">): string {
  return dir ? `(cd ${shellQuote(dir)} && ${line})` : line;
}

/** `preexisting`: it failed, with only findings or failing tests that the base commit has too. */
export const CHECK_OUTCOMES = ["passed", "preexisting", "failed", "absent", "errored", "timed_out", "n_a"] as const;
export type CheckOutcome = (typeof CHECK_OUTCOMES)[number];

export function isGreen(outcome: CheckOutcome): boolean {
  return outcome === "passed" || outcome === "preexisting";
}

const COMMAND_NOT_FOUND = 127;
const SIGNALLED = 128;

/** Null is a command that was ended at its deadline. */
export function outcomeOfExit(code: number | null): CheckOutcome {
  if (code === null) return "timed_out";
  if (code === 0) return "passed";
  if (code === COMMAND_NOT_FOUND) return "absent";
  // 125 and 126 are commands that could not start; above 128 are crashes, and kills for memory.
  return code === 125 || code === 126 || (code > SIGNALLED && code < SIGNALLED + 32) ? "errored" : "failed";
}
