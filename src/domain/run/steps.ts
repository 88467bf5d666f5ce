import { z } from "zod";
import { FAILURE_CLASSES } from "../failures.js";
import { CHECK_NAMES } from "../gate/checks.js";
import { checkResultSchema } from "../gate/result.js";
import { handoffSchema } from "../handoff/parse.js";
import { DECISIONS, DEVELOP_STATUSES } from "./endings.js";

// The immutable result of each step of a run. Everything else known about a run is a fold over these.

export const tokensSchema = z.object({ input: z.number(), cachedInput: z.number(), output: z.number() });
export type Tokens = z.infer<typeof tokensSchema>;

const turn = z.object({
  kind: z.literal("turn"),
  at: z.string(),
  round: z.int(),
  role: z.string(),
  try: z.int(),
  /** How many decisions the operator had made. A decision renews the retries. */
  epoch: z.int(),
  seconds: z.number(),
  /** The session that the role's next turn continues, if there is one. */
  sessionId: z.string().nullable(),
  /** The session's running total, for an engine that reports only that. */
  sessionTokens: tokensSchema.nullable(),
  /** Null when the engine reported no usage, or the model has no known price. */
  costUsd: z.number().nullable(),
  outcome: z.discriminatedUnion("kind", [
    z.object({ kind: z.literal("done"), handoff: handoffSchema.nullable() }),
    z.object({ kind: z.literal("invalid"), problems: z.array(z.string()) }),
    z.object({ kind: z.literal("failed"), failure: z.enum(FAILURE_CLASSES), message: z.string() }),
  ]),
});

const commit = z.object({
  kind: z.literal("commit"),
  at: z.string(),
  round: z.int(),
  by: z.enum(["coder", "format", "regenerate"]),
  /** The branch's head after this step. */
  sha: z.string(),
  changed: z.boolean(),
  notices: z.array(z.string()),
});

const check = checkResultSchema.extend({
  kind: z.literal("check"),
  at: z.string(),
  round: z.int(),
  name: z.enum(CHECK_NAMES),
  commit: z.string(),
  tree: z.string(),
});

const delivery = z.object({
  kind: z.literal("delivery"),
  at: z.string(),
  /** Null when the run ends with a local branch. */
  pr: z.object({ url: z.string(), number: z.int(), adopted: z.boolean() }).nullable(),
  notices: z.array(z.string()),
});

const stop = z.object({
  kind: z.literal("stop"),
  at: z.string(),
  number: z.int(),
  round: z.int(),
  status: z.enum(DEVELOP_STATUSES),
  summary: z.string(),
  role: z.string().optional(),
  deliveryError: z.string().optional(),
});

const decision = z.object({
  kind: z.literal("decision"),
  at: z.string(),
  /** The number of the stop it answers. */
  number: z.int(),
  choice: z.enum(DECISIONS),
});

export const stepSchema = z.discriminatedUnion("kind", [turn, commit, check, delivery, stop, decision]);
export type Step = z.infer<typeof stepSchema>;
export type StepOf<Kind extends Step["kind"]> = Extract<Step, { kind: Kind }>;

export function padded(number: number): string {
  return String(number).padStart(2, "0");
}

export function turnName({ round, role, try: attempt }: { round: number; role: string; try: number }): string {
  return `round_${padded(round)}_turn_${role}_try_${padded(attempt)}`;
}

export function checkName({ round, name }: { round: number; name: string }): string {
  return `round_${padded(round)}_check_${name}`;
}

/** A step's file name. It depends on nothing but the step's place in the run, so a repeated step finds its result. */
export function stepName(step: Step): string {
  switch (step.kind) {
    case "turn":
      return turnName(step);
    case "check":
      return checkName(step);
    case "commit":
      return `round_${padded(step.round)}_commit_${step.by}`;
    case "delivery":
      return "delivery";
    case "stop":
    case "decision":
      return `${step.kind}_${padded(step.number)}`;
  }
}
