import { z } from "zod";
import { checkResultSchema } from "../../checks/rules/result.js";
import { CHECK_NAMES } from "../../config/rules/check-names.js";
import { TOOLS } from "../../engines/rules/agents.js";
import { FAILURE_CLASSES } from "../../engines/rules/failures.js";
import { givenLessonSchema } from "../../memory/rules/lesson.js";
import { triageVerdictSchema } from "../../pull-requests/rules/triage.js";
import { spentSchema } from "../../spend/rules/spent.js";
import { DECISIONS, DEVELOP_STATUSES, SIGNALS } from "./endings.js";
import { handoffSchema } from "./handoff/parse.js";

// The immutable result of each step of a run. Everything else about a run is computed from these.

/** In epoch milliseconds. */
export const spanSchema = z.object({ from: z.number(), to: z.number() });
export type Span = z.infer<typeof spanSchema>;

const turn = spentSchema.extend({
  kind: z.literal("turn"),
  /** When its process ended. */
  at: z.string(),
  round: z.int(),
  role: z.string(),
  try: z.int(),
  /**
   * How many decisions the operator had made before this step. Retry counts, the pause budget, pauses and waits each
   * last for one epoch.
   */
  epoch: z.int(),
  tool: z.enum(TOOLS),
  model: z.string(),
  /** The model that actually answered, since `model` may be an alias. */
  answeredBy: z.string().optional(),
  /** How many of the operator's answers and pieces of guidance existed when the turn began, and so were shown to it. */
  heard: z.int(),
  /** The wait for a usage limit that came before it. */
  waited: spanSchema.nullable(),
  seconds: z.number(),
  /** The session that the role's next turn continues, if there is one. */
  sessionId: z.string().nullable(),
  /** Only in turns that version 0.1.0 recorded: the session's running total, as codex reported it. */
  sessionTokens: z.object({ input: z.number(), cachedInput: z.number(), output: z.number() }).nullish(),
  /** The hosts that it tried to reach and that the proxy blocked. */
  blocked: z.array(z.string()).optional(),
  outcome: z.discriminatedUnion("kind", [
    z.object({ kind: z.literal("done"), handoff: handoffSchema.nullable() }),
    z.object({ kind: z.literal("invalid"), problems: z.array(z.string()) }),
    z.object({
      kind: z.literal("failed"),
      failure: z.enum(FAILURE_CLASSES),
      message: z.string(),
      resetsAt: z.string().optional(),
    }),
  ]),
});

/** A tiny request that tested an agent's model and credential before the first turn. */
const probe = spentSchema.extend({
  kind: z.literal("probe"),
  at: z.string(),
  /** The first of the roles that have this tool and model. */
  role: z.string(),
  tool: z.enum(TOOLS),
  model: z.string(),
  epoch: z.int(),
  try: z.int(),
  answeredBy: z.string().optional(),
  failure: z.enum(FAILURE_CLASSES).optional(),
  message: z.string().optional(),
});

const commit = z.object({
  kind: z.literal("commit"),
  at: z.string(),
  round: z.int(),
  by: z.enum(["coder", "format", "regenerate", "merge"]),
  /** The branch's head after this step. */
  sha: z.string(),
  changed: z.boolean(),
  /**
   * Set if the commit adds a credential, which it describes as "what, in where". Such a commit is never published, and
   * the next commit replaces it.
   */
  withheld: z.string().optional(),
  /** Source files in the coder's tree that git ignores, and that the commit therefore lacks. */
  ignoredFiles: z.array(z.string()).optional(),
  /** Files that the branch adds, and that look like backups, notes or logs. */
  scratchFiles: z.array(z.string()).optional(),
  notices: z.array(z.string()),
});

const check = checkResultSchema.extend({
  kind: z.literal("check"),
  at: z.string(),
  round: z.int(),
  name: z.enum(CHECK_NAMES),
  commit: z.string(),
  tree: z.string(),
  /** The id of the Docker image that it ran in. */
  image: z.string().optional(),
});

const triage = z.object({
  kind: z.literal("triage"),
  at: z.string(),
  round: z.int(),
  verdicts: z.array(triageVerdictSchema),
});

const brief = z.object({
  kind: z.literal("brief"),
  at: z.string(),
  round: z.int(),
  draft: z.string(),
  /** What makes the draft unfit, if anything does. */
  problems: z.array(z.string()),
  /** True if the draft goes to the coder without waiting for the operator's approval. */
  unheld: z.boolean(),
});

/** Lessons that the agents get from now on. Round 0 has those for the story, and later rounds those for its change. */
const lessons = z.object({
  kind: z.literal("lessons"),
  at: z.string(),
  round: z.int(),
  /** The coder's try whose change they match. */
  try: z.int(),
  lessons: z.array(givenLessonSchema),
  /** In round 0, if more lessons may follow: the ids of those that do not hold for this run's base. */
  skipped: z.array(z.string()).optional(),
  notices: z.array(z.string()),
});

/** What was done about one review comment on a PR. */
const dispositionSchema = z.object({
  id: z.string(),
  disposition: z.enum([
    "fixed",
    "rejected",
    "disputed",
    "reverted",
    "no_change_needed",
    "nothing_to_remediate",
    "unaddressed",
  ]),
  detail: z.string(),
});
export type Disposition = z.infer<typeof dispositionSchema>;

const delivery = z.object({
  kind: z.literal("delivery"),
  at: z.string(),
  /** The number of the stop that it leads to. */
  number: z.int(),
  /** Null when the run ends with a local branch. */
  pr: z.object({ url: z.string(), number: z.int(), adopted: z.boolean() }).nullable(),
  /** For a PR job: the commit that it pushed and, in `dispositions`, what it did about each comment. */
  pushed: z.string().optional(),
  dispositions: z.array(dispositionSchema).optional(),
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
  failure: z.string().optional(),
  resumeAfter: z.string().optional(),
  pausedAt: z.string().optional(),
  deliveryError: z.string().optional(),
  /** The branch reached the forge, and its PR or its replies did not. */
  pushed: z.boolean().optional(),
  /** Somebody else pushed first. */
  raced: z.boolean().optional(),
  /** The forge did not answer, so what was last sent may have arrived. */
  unanswered: z.boolean().optional(),
  /** The turns that this stop interrupted. Each is recorded as a step if the run resumes. */
  unfinishedTurns: z.array(z.object({ job: z.string(), costUsd: z.number() })).optional(),
});

const WAIT_REASONS = ["host_ceiling", "disk_full", "forge"] as const;
export type WaitReason = (typeof WAIT_REASONS)[number];

/** The run has begun to wait for its host or its forge. A null `reason` records the end of the wait. */
const wait = z.object({
  kind: z.literal("wait"),
  at: z.string(),
  number: z.int(),
  epoch: z.int(),
  reason: z.enum(WAIT_REASONS).nullable(),
  message: z.string(),
});

const decision = z.object({
  kind: z.literal("decision"),
  at: z.string(),
  /** The number of the stop it answers. */
  number: z.int(),
  choice: z.enum(DECISIONS),
  /** Of the command that made it, by which a retry recognises its own work. */
  id: z.string().optional(),
  /** True for the automatic resume after a usage limit. */
  automatic: z.boolean().optional(),
});

/** The parts of a plan that the operator can change after the run has started. */
const planChangesSchema = z.object({
  maxRounds: z.int().optional(),
  maxCostUsd: z.number().nullable().optional(),
  openPr: z.boolean().optional(),
  networkAllow: z.array(z.string()).optional(),
  /** False leaves its PR unwatched and, on a tracker, without a PR gate. */
  prGate: z.boolean().optional(),
  /** The branch that its PR is opened against. */
  base: z.string().optional(),
  addendum: z.string().optional(),
  image: z.object({ image: z.string(), imageId: z.string() }).optional(),
  /** Replacements of models. A null `from` replaces every model of that tool. */
  swaps: z.array(z.object({ tool: z.enum(TOOLS), from: z.string().nullable(), to: z.string() })).optional(),
});
export type PlanChanges = z.infer<typeof planChangesSchema>;

/**
 * An `order` records a command from the operator, apart from any decision that came with it: a pause, a resume, text
 * for the agents, or changes to the plan.
 */
const order = z.object({
  kind: z.literal("order"),
  at: z.string(),
  number: z.int(),
  /** The signal's id, so that a retried activity does not record it twice. */
  id: z.string(),
  signal: z.enum(SIGNALS),
  epoch: z.int(),
  round: z.int(),
  text: z.string().nullable(),
  /** The changes that it makes to the plan. */
  terms: planChangesSchema,
});

export const stepSchema = z.discriminatedUnion("kind", [
  probe,
  turn,
  triage,
  brief,
  lessons,
  commit,
  check,
  delivery,
  stop,
  decision,
  order,
  wait,
]);
export type Step = z.infer<typeof stepSchema>;
export type StepOf<Kind extends Step["kind"]> = Extract<Step, { kind: Kind }>;

export function padNumber(number: number): string {
  return String(number).padStart(2, "0");
}

export function getTurnName({ round, role, try: attempt }: { round: number; role: string; try: number }): string {
  return `round_${padNumber(round)}_turn_${role}_try_${padNumber(attempt)}`;
}

export function probeName(key: Pick<StepOf<"probe">, "role" | "tool" | "epoch" | "try">): string {
  return `probe_${key.role}_${key.tool}_${padNumber(key.epoch)}_try_${padNumber(key.try)}`;
}

export function getCheckStepName({ round, name }: { round: number; name: string }): string {
  return `round_${padNumber(round)}_check_${name}`;
}

/**
 * A step's file name. It depends only on the step's position in the run, so a repeated step finds its earlier result.
 */
export function getStepName(step: Step): string {
  switch (step.kind) {
    case "probe":
      return probeName(step);
    case "turn":
      return getTurnName(step);
    case "check":
      return getCheckStepName(step);
    case "triage":
    case "brief":
      return `round_${padNumber(step.round)}_${step.kind}`;
    case "lessons":
      return `lessons_${padNumber(step.round)}_try_${padNumber(step.try)}`;
    case "commit":
      return `round_${padNumber(step.round)}_commit_${step.by}`;
    case "delivery":
    case "stop":
    case "decision":
    case "order":
    case "wait":
      return `${step.kind}_${padNumber(step.number)}`;
  }
}

/**
 * Whether a run can recreate a step file that was lost. The loop restarts at the last round, and reads a turn or a
 * check back from its sandbox job at no cost. A step that later steps depend on cannot be recreated.
 */
export function canBeRedone(fileName: string, others: readonly Step[]): boolean {
  if (/^(?:probe|wait|lessons)_/.test(fileName)) return true;
  const [, kind, digits = "0", stepKind] = /^([a-z]+)_(\d+)(?:_([a-z]+))?/.exec(fileName) ?? [];
  const number = Number(digits);
  if (kind === "round") {
    return !others.some(
      (step) =>
        (step.kind === "turn" && step.round > number) ||
        (step.kind === "check" && step.round === number && stepKind === "commit"),
    );
  }
  // A stop has the number of the decision that answers it, and of the delivery before it.
  const getFirstDependentNumber = (step: Step) => (kind === "stop" && step.kind === "decision" ? number : number + 1);
  const isSameSeries = (step: Step) => step.kind !== "wait" && (step.kind === "order") === (kind === "order");
  return !others.some((step) => "number" in step && isSameSeries(step) && step.number >= getFirstDependentNumber(step));
}
