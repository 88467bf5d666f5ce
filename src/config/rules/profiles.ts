import type { Effort, Severity, Tool } from "../../engines/rules/agents.js";
import type { CheckName } from "./check-names.js";

export interface Persona {
  tool: Tool;
  threshold?: Severity;
  effort?: Effort;
}

/** The prompt of a reviewer that is neither a persona nor given a `system_prompt`. */
export const GENERALIST = "code-quality";

/** Each has a prompt of the same name in `prompts/personas/`. */
export const PERSONAS: ReadonlyMap<string, Persona> = new Map<string, Persona>([
  ["correctness", { tool: "codex", threshold: "major" }],
  ["security", { tool: "claude", threshold: "minor", effort: "xhigh" }],
  ["architecture", { tool: "codex", threshold: "major" }],
  ["test-quality", { tool: "codex", threshold: "minor" }],
  ["dependency-hygiene", { tool: "claude", threshold: "minor" }],
  [GENERALIST, { tool: "claude" }],
]);

export interface Profile {
  panel: readonly string[];
  required: readonly CheckName[];
  informational: readonly CheckName[];
}

export const PROFILE_NAMES = ["minimal", "standard", "thorough"] as const;

export const PROFILES: Record<(typeof PROFILE_NAMES)[number], Profile> = {
  minimal: { panel: [], required: ["format", "lint", "test"], informational: [] },
  standard: {
    panel: ["correctness", "security"],
    required: ["format", "lint", "typecheck", "test"],
    informational: ["sast"],
  },
  thorough: {
    panel: ["correctness", "security", "architecture", "test-quality", "dependency-hygiene"],
    required: ["format", "lint", "typecheck", "test", "sast", "dep-audit", "coverage"],
    informational: ["semgrep"],
  },
};
