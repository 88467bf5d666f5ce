import type { Effort, Severity, Tool } from "../../engines/rules/agents.js";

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

export const PROFILE_NAMES = ["minimal", "standard", "thorough"] as const;
export type ProfileName = (typeof PROFILE_NAMES)[number];

/** Each profile's reviewers. `check-catalog.ts` says which checks it runs. */
export const PROFILES: Record<ProfileName, { panel: readonly string[] }> = {
  minimal: { panel: [] },
  standard: { panel: ["correctness", "security"] },
  thorough: { panel: ["correctness", "security", "architecture", "test-quality", "dependency-hygiene"] },
};
