import { quote } from "shell-quote";
import { z } from "zod";
import { CHECK_STAGES } from "../../config/rules/check-catalog.js";
import { CHECK_NAMES } from "../../config/rules/check-names.js";

export const commandSchema = z.object({
  /** Relative to the repo's root, which is "". */
  dir: z.string(),
  line: z.string(),
  /** Folders, relative to the root, that come first on PATH. */
  bin: z.array(z.string()),
  /** For a tool that exits 0 on warnings: whether new warnings are only reported, or fail the check. */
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

export type CheckStage = Check["stage"];

/** Whether the check has finished before the reviewers start. */
export function runsBeforeReview({ stage }: Pick<Check, "stage">): boolean {
  return CHECK_STAGES.indexOf(stage) < CHECK_STAGES.indexOf("review");
}

/** Whether the check's edits to the tree are committed. */
export function editsFiles<Each extends Pick<Check, "stage">>(
  check: Each,
): check is Each & { stage: "format" | "regenerate" } {
  return check.stage === "format" || check.stage === "regenerate";
}

/** A check of the profile that is not run, for the whole repo or for one of its projects. */
export const skippedCheckSchema = z.object({ name: z.enum(CHECK_NAMES), reason: z.string() });
export type SkippedCheck = z.infer<typeof skippedCheckSchema>;

export function describeCommand({ dir, line }: Pick<Command, "dir" | "line">): string {
  return dir ? `(cd ${quote([dir])} && ${line})` : line;
}

/** `preexisting` means that it failed, but only with findings or failing tests that the base commit has too. */
export const CHECK_OUTCOMES = [
  "passed",
  "preexisting",
  "failed",
  "absent",
  "errored",
  "timed_out",
  "n_a",
  "not_measured",
] as const;
export type CheckOutcome = (typeof CHECK_OUTCOMES)[number];

export function isGreen(outcome: CheckOutcome): boolean {
  return outcome === "passed" || outcome === "preexisting";
}

const COMMAND_NOT_FOUND = 127;
const SIGNALLED = 128;

/** The code is null for a command that was stopped at its deadline. */
export function classifyExitCode(code: number | null): CheckOutcome {
  if (code === null) return "timed_out";
  if (code === 0) return "passed";
  if (code === COMMAND_NOT_FOUND) return "absent";
  // 125 and 126 mean that the command could not start. Codes above 128 mean a crash or an out-of-memory kill.
  return code === 125 || code === 126 || (code > SIGNALLED && code < SIGNALLED + 32) ? "errored" : "failed";
}
