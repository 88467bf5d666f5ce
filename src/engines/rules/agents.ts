import { z } from "zod";

export const TOOLS = ["claude", "codex"] as const;
export const EFFORTS = ["low", "medium", "high", "xhigh", "max"] as const;
/** From least to most severe. */
export const SEVERITIES = ["minor", "major", "critical"] as const;

export type Tool = (typeof TOOLS)[number];
export type Effort = (typeof EFFORTS)[number];
export type Severity = (typeof SEVERITIES)[number];

export const CODER = "coder";

/** In place of a model's name: whichever the CLI chooses for the account. */
export const DEFAULT_MODEL = "default";

/** A model's name, for a report: the one that was asked for or, if that was left to the CLI, the one that answered. */
export function getAnsweringModel({ model, answeredBy }: { model: string; answeredBy?: string | undefined }): string {
  return model === DEFAULT_MODEL ? (answeredBy ?? model) : model;
}

export const agentSchema = z.object({
  /** `coder`, or the reviewer's name. */
  role: z.string(),
  tool: z.enum(TOOLS),
  model: z.string(),
  effort: z.enum(EFFORTS).nullable(),
});
export type Agent = z.infer<typeof agentSchema>;

export const reviewerSchema = agentSchema.extend({
  threshold: z.enum(SEVERITIES),
  /** The project's own focus for this reviewer; null means the persona's prompt. */
  focus: z.string().nullable(),
  /** The tools that take its seat, in order, while its own is at a usage limit. */
  fallbacks: z.array(agentSchema.pick({ tool: true, model: true })),
});
export type Reviewer = z.infer<typeof reviewerSchema>;

export function atLeast(severity: Severity, threshold: Severity): boolean {
  return SEVERITIES.indexOf(severity) >= SEVERITIES.indexOf(threshold);
}
