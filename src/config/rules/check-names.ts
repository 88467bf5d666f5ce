/** The checks that run a command, detected or declared. */
export const COMMAND_CHECKS = [
  "format",
  "regenerate",
  "lint",
  "typecheck",
  "test",
  "sast",
  "dep-audit",
  "coverage",
  "semgrep",
  "repo-parity",
] as const;

export const BUILT_IN_CHECKS = ["proof", "integrity", "secrets"] as const;

export const CHECK_NAMES = [...COMMAND_CHECKS, ...BUILT_IN_CHECKS] as const;

export type CheckName = (typeof CHECK_NAMES)[number];

export const CHECK_STATES = ["required", "informational", "off"] as const;
