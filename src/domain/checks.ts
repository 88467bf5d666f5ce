import { z } from "zod";

/** `format` runs first and may commit; `round` checks run every round; `candidate` checks only on a would-be approval. */
export const CHECK_STAGES = ["format", "round", "candidate"] as const;
export type CheckStage = (typeof CHECK_STAGES)[number];

export const CHECK_NAMES = [
  "format",
  "lint",
  "typecheck",
  "test",
  "sast",
  "dep-audit",
  "coverage",
  "semgrep",
  "repo-parity",
] as const;
export type CheckName = (typeof CHECK_NAMES)[number];

export const STAGE_OF: Record<CheckName, CheckStage> = {
  format: "format",
  lint: "round",
  typecheck: "round",
  test: "round",
  sast: "round",
  "dep-audit": "candidate",
  coverage: "candidate",
  semgrep: "candidate",
  "repo-parity": "candidate",
};

export const CHECK_STATES = ["required", "informational", "off"] as const;

export const checkSchema = z.object({
  name: z.enum(CHECK_NAMES),
  command: z.string(),
  required: z.boolean(),
  stage: z.enum(CHECK_STAGES),
});
export type Check = z.infer<typeof checkSchema>;

export const CHECK_OUTCOMES = ["passed", "failed", "absent", "timed_out"] as const;
export type CheckOutcome = (typeof CHECK_OUTCOMES)[number];

const COMMAND_NOT_FOUND = 127;

export function outcomeOfExit(code: number): CheckOutcome {
  if (code === 0) return "passed";
  return code === COMMAND_NOT_FOUND ? "absent" : "failed";
}

export const OUTCOME_WORDS: Record<CheckOutcome, string> = {
  passed: "passed",
  failed: "failed",
  absent: "could not run (command not found)",
  timed_out: "timed out",
};
