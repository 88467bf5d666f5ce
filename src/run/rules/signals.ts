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
import { agentWithUnknownModel } from "./probes.js";
import {
  computeCost,
  currentStop,
  currentWait,
  findDelivery,
  findWithheldReason,
  getEpoch,
  getPhase,
  isPaused,
  lastRound,
  listSteps,
  type RunRecord,
} from "./record.js";
import type { PlanChanges, Step, StepOf } from "./steps.js";
import { isLimited } from "./usage-limits.js";
import { overCeiling } from "./verdict.js";

const ROUNDS_PER_RESUME = 2;

const words = text
  .refine((value) => value.length <= MAX_GUIDANCE, { error: `at most ${MAX_GUIDANCE} characters` })
  .transform(normaliseLines);

/** A sender that names what it answers cannot be taken to answer anything else. */
const addressed = z.strictObject({
  run_id: z.string().optional(),
  /** The number of a stop; or a run that is at work, which counts as that while a pause is all that stopped it. */
  when: z.union([z.int(), z.enum(["working", "paused"])], { error: "a stop's number, working or paused" }).optional(),
});

const delivery = addressed.extend({ open_pr: yesNo.optional(), base: branchName.optional() });

const resume = delivery.extend({
  answer: words.optional(),
  rounds: count(1, 500).optional(),
  max_rounds: SETTINGS.maxRounds.schema.optional(),
  max_cost_usd: ceiling.transform((usd) => usd ?? ("none" as const)).optional(),
  models: mapOf(TOOLS, model).optional(),
  allow_hosts: allowlist.optional(),
  /** In place of a brief review's draft. It may be empty. */
  addendum: z
    .string({ error: "text" })
    .max(MAX_ADDENDUM, { error: `at most ${MAX_ADDENDUM} characters` })
    .optional(),
  image: text.optional(),
  /** Pins the image, so that rebuilding its tag changes nothing. */
  image_id: text.optional(),
});

const ARGUMENTS = {
  resume,
  deliver: delivery.extend({ gate: yesNo.optional() }),
  steer: addressed.extend({ text: words }),
  redevelop: addressed,
  abandon: addressed,
  pause: addressed,
} satisfies Record<SignalName, z.ZodType>;

/** A signal's argument. It may be left out, and for `steer` and `resume` it may be the text alone. */
export type SignalArgument = z.infer<typeof resume> & { text?: string | undefined; gate?: boolean | undefined };

/** The steps that a signal adds to a run, or why it changes nothing. */
export type Effect = { steps: Step[] } | { ignored: string };

type Stop = StepOf<"stop">;
type Outcome = { ignored: string } | { decision?: Decision; order?: Pick<StepOf<"order">, "text" | "terms"> };

export function applySignal(run: RunRecord, signal: Signal, at: string): Effect {
  const argument = parseArgument(signal);
  if (typeof argument === "string") return { ignored: argument };
  const outcome = misaddressed(run, signal, argument) ?? RULES[signal.name](run, argument);
  if ("ignored" in outcome) return outcome;

  const orders = listSteps(run, "order");
  const epoch = getEpoch(run);
  const steps: Step[] = [];
  // The order goes first and may be there already: a decision is what sets the run going.
  if (outcome.order && !orders.some(({ id }) => id === signal.id)) {
    const number = (orders.at(-1)?.number ?? 0) + 1;
    const place = { number, epoch, round: lastRound(run) };
    steps.push({ kind: "order", at, ...place, id: signal.id, signal: signal.name, ...outcome.order });
  }
  if (outcome.decision)
    steps.push({ kind: "decision", at, number: epoch + 1, choice: outcome.decision, automatic: signal.automatic });
  return { steps };
}

function parseArgument({ name, argument }: Signal): SignalArgument | string {
  const textKey = name === "steer" ? "text" : name === "resume" ? "answer" : undefined;
  const given = typeof argument === "string" && textKey ? { [textKey]: argument } : (argument ?? {});
  if (!isMapping(given)) return `Its argument must be ${textKey ? "text or " : ""}a JSON object.`;
  const entries = Object.entries(given).filter(([, value]) => value !== null && value !== undefined);
  const snakeCased = entries.map(([key, value]) => [key.replace(/(?<=[a-z])[A-Z]|-/g, toSnake), value]);
  const { data, error } = ARGUMENTS[name].safeParse(Object.fromEntries(snakeCased));
  const issue = error?.issues[0];
  if (data) return data;
  if (issue?.code !== "unrecognized_keys") return `${issue?.path.join(".")} must be ${issue?.message}.`;
  return `It takes ${Object.keys(ARGUMENTS[name].shape).join(", ")}, and not ${clip(issue.keys.join(", "), 100)}.`;
}

function toSnake(letter: string): string {
  return letter === "-" ? "_" : `_${letter.toLowerCase()}`;
}

function misaddressed(run: RunRecord, { name, at }: Signal, { run_id, when }: SignalArgument): Outcome | undefined {
  if (run_id !== undefined && run_id !== run.plan.runId) return { ignored: "It was meant for another run." };
  const stop = currentStop(run);
  const atWork = !stop || stop.pausedAt !== undefined;
  if (when === "paused") return atWork && isPaused(run) ? undefined : {};
  if (when !== undefined)
    return (when === "working" ? atWork : when === stop?.number)
      ? undefined
      : { ignored: "The run has moved on since it was sent." };
  // Recording a stop takes a moment, in which the run still shows as working.
  const decides = name !== "pause" && name !== "steer" && !(name === "resume" && atWork);
  return decides && stop && at !== undefined && at < Date.parse(stop.at)
    ? { ignored: "It came before the run had stopped." }
    : undefined;
}

const EMPTY_COMMAND = { text: null, terms: {} };

function notNow(run: RunRecord): Outcome {
  const phase = getPhase(run);
  return { ignored: `The run is ${currentStop(run) ? phase : "still working"}.` };
}

const isClosed = (run: RunRecord) => currentStop(run) !== undefined && getPhase(run) !== "waiting";

const RULES: Record<SignalName, (run: RunRecord, argument: SignalArgument) => Outcome> = {
  abandon: (run) => (getPhase(run) === "waiting" ? { decision: "abandon" } : notNow(run)),

  redevelop: (run) => (currentStop(run) && getPhase(run) !== "superseded" ? { decision: "redevelop" } : notNow(run)),

  deliver(run, { open_pr: openPr = true, gate: prGate = true, base }) {
    if (getPhase(run) !== "waiting" && !(openPr && isDeliveredInPart(run, prGate))) return notNow(run);
    if (!currentStop(run)?.deliveryError && !listSteps(run, "commit").some(({ changed }) => changed))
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
    if (isClosed(run)) return notNow(run);
    const stop = currentStop(run);
    if (!stop && argument.when !== "working" && !isHeldUp(run)) return notNow(run);
    const terms = readPlanChanges(run, stop, argument);
    if (typeof terms === "string") return { ignored: terms };
    const order = { text: argument.answer && !isAlreadyPending(run, argument.answer) ? argument.answer : null, terms };
    const saysMore = order.text !== null || Object.keys(terms).length > 0;
    if (stop) return { decision: "resume", ...(saysMore && { order }) };
    return saysMore || isHeldUp(run) ? { order } : {};
  },

  pause: (run) => (isClosed(run) ? notNow(run) : isPaused(run) ? {} : { order: EMPTY_COMMAND }),

  steer(run, { text = "" }) {
    if (isClosed(run)) return notNow(run);
    return isAlreadyPending(run, text) ? {} : { order: { text, terms: {} } };
  },
};

/** A run that ended with a local branch can still be given its PR, and one with no PR gate its gate. */
export function isDeliveredInPart(run: RunRecord, wantsGate: boolean): boolean {
  const lacks = !findDelivery(run)?.pr || (wantsGate && !run.plan.prGate);
  return getPhase(run) === "delivered" && run.plan.forge !== null && lacks;
}

/** Whether the same words are waiting for the coder already. */
function isAlreadyPending(run: RunRecord, words: string): boolean {
  return findUnreadGuidance(run, CODER).some((earlier) => earlier.text === words);
}

/** Whether a working run is pausing, or waiting for a usage limit, its host or its forge. */
function isHeldUp(run: RunRecord): boolean {
  const latest = new Map(listSteps(run, "turn").map((turn) => [turn.role, turn]));
  return isPaused(run) || currentWait(run) !== undefined || [...latest.values()].some(isLimited);
}

/** What a resume changes in the run's rules, or why it cannot go on. */
function readPlanChanges(run: RunRecord, stop: Stop | undefined, argument: SignalArgument): PlanChanges | string {
  const { rounds, max_rounds: total, open_pr: openPr, models, base, image } = argument;
  const maxCostUsd = argument.max_cost_usd === "none" ? null : argument.max_cost_usd;
  const [round, spent] = [lastRound(run), computeCost(run).usd];
  const afterVerdict = stop !== undefined && VERDICTS.includes(stop.status);
  if (rounds !== undefined && total !== undefined) return "Give more rounds or a total, and not both.";
  if (total !== undefined && total < round + (afterVerdict ? 1 : 0))
    return `The run has had ${plural(round, "round")}, so a limit of ${total} leaves none.`;
  if (
    maxCostUsd === undefined ? stop?.status === "cost_exceeded" && overCeiling(run) : (maxCostUsd ?? Infinity) <= spent
  )
    return `The run has spent ${formatUsd(spent)}, and needs a ceiling above that.`;
  if (base !== undefined && getBehaviour(run.plan).prJob) return "A PR's run keeps its base.";
  if (image !== undefined && run.plan.sandbox.kind !== "docker") return "It runs under bubblewrap, which has no image.";
  const held = stop?.status === "held_for_brief_review";
  if (argument.addendum !== undefined && !held) return "It is not held for a brief review, so it takes no addendum.";

  const granted =
    afterVerdict && getBehaviour(run.plan).resumeAddsRounds
      ? Math.max(run.plan.settings.maxRounds, round + ROUNDS_PER_RESUME)
      : undefined;
  const maxRounds = total ?? (rounds === undefined ? granted : round + rounds);
  const refused = agentWithUnknownModel(run);
  const swaps = TOOLS.flatMap((tool) =>
    models?.[tool] ? { tool, from: refused?.tool === tool ? refused.model : null, to: models[tool] } : [],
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
