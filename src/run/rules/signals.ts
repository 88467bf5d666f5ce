import { z } from "zod";
import { MAX_ADDENDUM } from "../../brief-review/rules/brief.js";
import { allowlist, branchName, ceiling, model } from "../../config/rules/shapes.js";
import { SETTINGS } from "../../config/rules/table.js";
import { count, mapOf, text, yesNo } from "../../config/rules/values.js";
import { CODER, TOOLS } from "../../engines/rules/agents.js";
import { isMapping } from "../../lib/mapping.js";
import { clip, formatUsd, normaliseLines, plural } from "../../lib/text.js";
import { type Decision, MAX_GUIDANCE, type Signal, type SignalName, VERDICTS } from "./endings.js";
import { findUnreadGuidance } from "./guidance.js";
import { getBehaviour } from "./kinds/index.js";
import { findAgentWithUnknownModel } from "./probes.js";
import {
  computeCost,
  findCurrentStop,
  findCurrentWait,
  findDelivery,
  findWithheldReason,
  getEpoch,
  getLastRound,
  getPhase,
  isFinished,
  isPaused,
  listSteps,
  type RunRecord,
} from "./record.js";
import type { PlanChanges, Step, StepOf } from "./steps.js";
import { isLimited } from "./usage-limits.js";
import { findCeilingEnding } from "./verdict.js";

const ROUNDS_PER_RESUME = 2;

const guidanceText = text
  .refine((value) => value.length <= MAX_GUIDANCE, { error: `at most ${MAX_GUIDANCE} characters` })
  .transform(normaliseLines);

/** A sender can name the run and the stop that it answers, so that its signal is never applied to another. */
const targetSchema = z.strictObject({
  run_id: z.string().optional(),
  /** The number of a stop, or `working` or `paused`. A run that only a pause has stopped still counts as working. */
  when: z.union([z.int(), z.enum(["working", "paused"])], { error: "a stop's number, working or paused" }).optional(),
});

const deliverySchema = targetSchema.extend({ open_pr: yesNo.optional(), base: branchName.optional() });

const resumeSchema = deliverySchema.extend({
  answer: guidanceText.optional(),
  rounds: count(1, 500).optional(),
  max_rounds: SETTINGS.maxRounds.schema.optional(),
  max_cost_usd: ceiling.transform((usd) => usd ?? ("none" as const)).optional(),
  models: mapOf(TOOLS, model).optional(),
  allow_hosts: allowlist.optional(),
  /** Replaces the brief review's draft. It may be empty. */
  addendum: z
    .string({ error: "text" })
    .max(MAX_ADDENDUM, { error: `at most ${MAX_ADDENDUM} characters` })
    .optional(),
  image: text.optional(),
  /** Pins the image, so that rebuilding its tag changes nothing. */
  image_id: text.optional(),
});

const ARGUMENTS = {
  resume: resumeSchema,
  deliver: deliverySchema.extend({ gate: yesNo.optional() }),
  steer: targetSchema.extend({ text: guidanceText }),
  redevelop: targetSchema,
  abandon: targetSchema,
  pause: targetSchema,
} satisfies Record<SignalName, z.ZodType>;

/** A signal's argument. It may be left out, and for `steer` and `resume` it may be just the text. */
export type SignalArgument = z.infer<typeof resumeSchema> & { text?: string | undefined; gate?: boolean | undefined };

/** The steps that a signal adds to a run, or why it changes nothing. */
type Effect = { steps: Step[] } | { ignored: string };

type Stop = StepOf<"stop">;
/** What a rule makes of a signal. An empty object means that the signal is accepted and there is nothing to do. */
type Outcome = { ignored: string } | { decision?: Decision; order?: Pick<StepOf<"order">, "text" | "terms"> };

export function applySignal(run: RunRecord, signal: Signal, at: string): Effect {
  // A command that is only being tried out has no id.
  if (signal.id && listSteps(run, "decision").some(({ id }) => id === signal.id)) return { steps: [] };
  const argument = parseArgument(signal);
  if (typeof argument === "string") return { ignored: argument };
  const outcome = checkTarget(run, signal, argument) ?? RULES[signal.name](run, argument);
  if ("ignored" in outcome) return outcome;

  const orders = listSteps(run, "order");
  const epoch = getEpoch(run);
  const steps: Step[] = [];
  // The decision restarts the run, so the order is stored before it. After a crash the order may exist already.
  if (outcome.order && !orders.some(({ id }) => id === signal.id)) {
    const number = (orders.at(-1)?.number ?? 0) + 1;
    const round = getLastRound(run);
    steps.push({ kind: "order", at, number, epoch, round, id: signal.id, signal: signal.name, ...outcome.order });
  }
  if (outcome.decision)
    steps.push({
      kind: "decision",
      at,
      number: epoch + 1,
      choice: outcome.decision,
      id: signal.id,
      automatic: signal.automatic,
    });
  return { steps };
}

/** The key that an argument goes under when it is plain text. */
const TEXT_KEYS: Partial<Record<SignalName, string>> = { steer: "text", resume: "answer" };

/** Returns the validated argument, or a message that says what is wrong with it. */
function parseArgument({ name, argument }: Signal): SignalArgument | string {
  const textKey = TEXT_KEYS[name];
  const given = typeof argument === "string" && textKey ? { [textKey]: argument } : (argument ?? {});
  if (!isMapping(given)) return `Its argument must be ${textKey ? "text or " : ""}a JSON object.`;
  const entries = Object.entries(given).filter(([, value]) => value !== null && value !== undefined);
  const snakeCased = entries.map(([key, value]) => [key.replace(/(?<=[a-z])[A-Z]|-/g, toSnakeCase), value]);
  const { data, error } = ARGUMENTS[name].safeParse(Object.fromEntries(snakeCased));
  if (data) return data;
  const issue = error?.issues[0];
  if (issue?.code !== "unrecognized_keys") return `${issue?.path.join(".")} must be ${issue?.message}.`;
  return `It takes ${Object.keys(ARGUMENTS[name].shape).join(", ")}, and not ${clip(issue.keys.join(", "), 100)}.`;
}

function toSnakeCase(letter: string): string {
  return letter === "-" ? "_" : `_${letter.toLowerCase()}`;
}

/** Returns an outcome for a signal that was meant for another run or another state, and undefined if it applies now. */
function checkTarget(run: RunRecord, { name, at }: Signal, { run_id, when }: SignalArgument): Outcome | undefined {
  if (run_id !== undefined && run_id !== run.plan.runId) return { ignored: "It was meant for another run." };
  const stop = findCurrentStop(run);
  const isWorking = !stop || stop.pausedAt !== undefined;
  if (when === "paused") return isWorking && isPaused(run) ? undefined : {};
  if (when !== undefined) {
    const matches = when === "working" ? isWorking : when === stop?.number;
    return matches ? undefined : { ignored: "The run has moved on since it was sent." };
  }
  // Recording a stop takes a moment. A decision that was sent during it cannot be an answer to that stop.
  const isDecision = name !== "pause" && name !== "steer" && !(name === "resume" && isWorking);
  if (isDecision && stop && at !== undefined && at < Date.parse(stop.at))
    return { ignored: "It came before the run had stopped." };
  return undefined;
}

function ignoreInThisPhase(run: RunRecord): Outcome {
  const phase = getPhase(run);
  return { ignored: `The run is ${findCurrentStop(run) ? phase : "still working"}.` };
}

const RULES: Record<SignalName, (run: RunRecord, argument: SignalArgument) => Outcome> = {
  abandon: (run) => (getPhase(run) === "waiting" ? { decision: "abandon" } : ignoreInThisPhase(run)),

  redevelop: (run) =>
    findCurrentStop(run) && getPhase(run) !== "superseded" ? { decision: "redevelop" } : ignoreInThisPhase(run),

  deliver(run, { open_pr: openPr = true, gate: prGate = true, base }) {
    if (getPhase(run) !== "waiting" && !(openPr && isDeliveredInPart(run, prGate))) return ignoreInThisPhase(run);
    if (!findCurrentStop(run)?.deliveryError && !listSteps(run, "commit").some(({ changed }) => changed))
      return { ignored: "The run has made no commit." };
    const withheld = findWithheldReason(run);
    if (withheld) return { ignored: `Its last commit adds ${withheld}. Resume it to have that taken out.` };
    const { plan } = run;
    if (base !== undefined && getBehaviour(plan).prJob) return { ignored: "A PR's run keeps its base." };
    const terms = {
      ...(openPr !== plan.settings.openPr && { openPr }),
      ...(prGate !== plan.prGate && { prGate }),
      ...(base !== undefined && base !== plan.base.branch && { base }),
    };
    return { decision: "deliver", ...(Object.keys(terms).length > 0 && { order: { text: null, terms } }) };
  },

  resume(run, argument) {
    if (isFinished(run)) return ignoreInThisPhase(run);
    const stop = findCurrentStop(run);
    if (!stop && argument.when !== "working" && !isPausingOrWaiting(run)) return ignoreInThisPhase(run);
    const terms = readPlanChanges(run, stop, argument);
    if (typeof terms === "string") return { ignored: terms };
    const order = { text: argument.answer && !isAlreadyPending(run, argument.answer) ? argument.answer : null, terms };
    const hasChanges = order.text !== null || Object.keys(terms).length > 0;
    if (stop) return { decision: "resume", ...(hasChanges && { order }) };
    return hasChanges || isPausingOrWaiting(run) ? { order } : {};
  },

  pause(run) {
    if (isFinished(run)) return ignoreInThisPhase(run);
    return isPaused(run) ? {} : { order: { text: null, terms: {} } };
  },

  steer(run, { text = "" }) {
    if (isFinished(run)) return ignoreInThisPhase(run);
    return isAlreadyPending(run, text) ? {} : { order: { text, terms: {} } };
  },
};

/** Whether a delivered run can be delivered again, to add the PR or the PR gate that it was delivered without. */
export function isDeliveredInPart(run: RunRecord, wantsGate: boolean): boolean {
  const isIncomplete = !findDelivery(run)?.pr || (wantsGate && !run.plan.prGate);
  return getPhase(run) === "delivered" && run.plan.forge !== null && isIncomplete;
}

/** Whether the same text is already waiting for the coder to read it. */
function isAlreadyPending(run: RunRecord, guidance: string): boolean {
  return findUnreadGuidance(run, CODER).some((earlier) => earlier.text === guidance);
}

/** Whether a working run is pausing, or waiting for a usage limit, its host or its forge. */
function isPausingOrWaiting(run: RunRecord): boolean {
  const latest = new Map(listSteps(run, "turn").map((turn) => [turn.role, turn]));
  return isPaused(run) || findCurrentWait(run) !== undefined || [...latest.values()].some(isLimited);
}

/** Returns what a resume changes in the run's plan, or a message that says why the run cannot resume. */
function readPlanChanges(run: RunRecord, stop: Stop | undefined, argument: SignalArgument): PlanChanges | string {
  const { rounds, max_rounds: total, open_pr: openPr, models, base, image } = argument;
  const maxCostUsd = argument.max_cost_usd === "none" ? null : argument.max_cost_usd;
  const round = getLastRound(run);
  const spent = computeCost(run).usd;
  const afterVerdict = stop !== undefined && VERDICTS.includes(stop.status);
  if (rounds !== undefined && total !== undefined) return "Give more rounds or a total, and not both.";
  if (total !== undefined && total < round + (afterVerdict ? 1 : 0))
    return `The run has had ${plural(round, "round")}, so a limit of ${total} leaves none.`;
  const keepsReachedCeiling = maxCostUsd === undefined && stop?.status === "cost_exceeded" && findCeilingEnding(run);
  const setsReachedCeiling = typeof maxCostUsd === "number" && maxCostUsd <= spent;
  if (keepsReachedCeiling || setsReachedCeiling)
    return `The run has spent ${formatUsd(spent)}, and needs a ceiling above that.`;
  if (base !== undefined && getBehaviour(run.plan).prJob) return "A PR's run keeps its base.";
  if (image !== undefined && run.plan.sandbox.kind !== "docker") return "It runs under bubblewrap, which has no image.";
  const held = stop?.status === "held_for_brief_review";
  if (argument.addendum !== undefined && !held) return "It is not held for a brief review, so it takes no addendum.";

  let maxRounds = rounds === undefined ? total : round + rounds;
  if (afterVerdict && getBehaviour(run.plan).resumeAddsRounds)
    maxRounds ??= Math.max(run.plan.settings.maxRounds, round + ROUNDS_PER_RESUME);
  const unknownModel = findAgentWithUnknownModel(run);
  const swaps = TOOLS.flatMap((tool) =>
    models?.[tool] ? { tool, from: unknownModel?.tool === tool ? unknownModel.model : null, to: models[tool] } : [],
  );
  return {
    ...(maxRounds !== undefined && { maxRounds }),
    ...(maxCostUsd !== undefined && { maxCostUsd }),
    ...(openPr !== undefined && { openPr }),
    ...(base !== undefined && { base }),
    ...(argument.allow_hosts && {
      networkAllow: [...new Set([...run.plan.settings.networkAllow, ...argument.allow_hosts])],
    }),
    ...(held && { addendum: argument.addendum ?? listSteps(run, "brief")[0]?.draft ?? "" }),
    ...(image !== undefined && { image: { image, imageId: argument.image_id ?? image } }),
    ...(swaps.length > 0 && { swaps }),
  };
}
