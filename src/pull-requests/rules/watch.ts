import { z } from "zod";
import { layerSchema } from "../../config/rules/layer.js";
import { type Settings, settingsSchema } from "../../config/rules/table.js";
import { storySchema } from "../../run/rules/story.js";
import { SOURCES, type Source, WATCHER_ASK } from "./job.js";
import type { ConvergeOutcome, MergeGateOutcome } from "./outcome.js";

/** lithos-loom's, by precedence, and then the ways in which watching ends. */
const WATCH_STATES = [
  ...["needs_human", "resolving_conflict", "reconciling", "gate_failed", "behind", "awaiting_review", "ready_to_merge"],
  ...["merged", "closed", "stopped"],
] as const;

const dispatchSchema = z.object({
  kind: z.enum(["converge", "merge-gate"]),
  source: z.enum(SOURCES),
  push: z.boolean(),
  head: z.string(),
  base: z.string(),
  ask: z.string(),
});
export type Dispatch = z.infer<typeof dispatchSchema>;

/** All that a PR's watcher knows. It is kept in a file, so that the workflow holds nothing. */
export const watchSchema = z.object({
  format: z.literal(1),
  repo: z.string(),
  number: z.int(),
  url: z.string(),
  layers: z.array(layerSchema),
  story: storySchema.nullable(),
  /** As the base branch had them at that commit. */
  rules: z.object({ base: z.string(), settings: settingsSchema }).nullable(),
  state: z.enum(WATCH_STATES),
  detail: z.string(),
  /** The head as last seen or pushed. Any other is a person's push. */
  head: z.string().nullable(),
  /** What is known of a head merged with a base. */
  gate: z
    .object({ head: z.string(), base: z.string(), status: z.string(), behind: z.boolean(), mayPush: z.boolean() })
    .nullable(),
  /** Paid runs since a person last pushed or resumed, and whether one that changed nothing has been let off. */
  spent: z.int(),
  forgiven: z.boolean(),
  /** Jobs in a row that came to nothing for a reason outside the work, and when to try again. */
  setbacks: z.object({ converge: z.int(), "merge-gate": z.int() }),
  retryAt: z.number(),
  needsHuman: z.object({ reason: z.string(), detail: z.string(), id: z.string() }).nullable(),
  /** Reserved before it starts, so that a crash cannot spend twice. */
  running: dispatchSchema.nullable(),
  dispatches: z.int(),
  resumes: z.int().default(0),
});
export type Watch = z.infer<typeof watchSchema>;

const FRESH_START = {
  spent: 0,
  forgiven: false,
  setbacks: { converge: 0, "merge-gate": 0 },
  retryAt: 0,
  needsHuman: null,
};
const SETBACKS = 3;
const POLLS_AFTER_SETBACK = 10;

export function newWatch(about: Pick<Watch, "repo" | "number" | "url" | "layers" | "story">): Watch {
  const unknown = { rules: null, head: null, gate: null, running: null, dispatches: 0, resumes: 0 };
  return { format: 1, ...about, ...unknown, ...FRESH_START, state: "awaiting_review", detail: "" };
}

/** The operator's go-ahead: a new budget, and another try at whatever was given up. */
export function resumed(watch: Watch): Watch {
  // What was red may have been put right on the base.
  const gate = watch.gate?.status === "green" ? watch.gate : null;
  return {
    ...watch,
    ...FRESH_START,
    gate,
    resumes: watch.resumes + 1,
    state: watch.running ? watch.state : "awaiting_review",
    detail: "",
  };
}

export function isOver(state: Watch["state"]): boolean {
  return state === "merged" || state === "closed" || state === "stopped";
}

export function ended(watch: Watch): Watch {
  return isOver(watch.state) ? watch : { ...watch, state: "stopped", detail: "", running: null };
}

/** An open PR, at one poll. */
export interface Seen {
  head: string;
  base: string;
  openClaims: number;
  ciFailed: boolean;
  /** Why CI may have failed unseen. */
  ciUnknown: string | null;
  approved: boolean;
  mustBeUpToDate: boolean;
}

/** The watch after a poll. If it has something `running` that it had not before, that is to be dispatched. */
export function afterPoll(before: Watch, seen: Seen, settings: Settings, now: number): Watch {
  const pushedByHuman = before.head !== null && before.head !== seen.head;
  const watch = { ...before, head: seen.head, ...(pushedByHuman && FRESH_START) };
  if (watch.needsHuman) return { ...watch, state: "needs_human", detail: watch.needsHuman.detail };
  if (now < watch.retryAt) return watch;

  const gate = watch.gate?.head === seen.head ? watch.gate : undefined;
  const mayUpdate =
    settings.updateBranch === "always" || (settings.updateBranch === "when-required" && seen.mustBeUpToDate);
  const start = (kind: Dispatch["kind"], source: Source, push: boolean): Watch => ({
    ...watch,
    state: source === "conflicts" ? "resolving_conflict" : "reconciling",
    detail: kind === "merge-gate" ? "running merge-gate" : `working on ${TROUBLES[source]}`,
    running: {
      kind,
      source,
      push,
      head: seen.head,
      base: seen.base,
      ask: `${WATCHER_ASK}${now}-${watch.dispatches + 1}`,
    },
    dispatches: watch.dispatches + 1,
    spent: watch.spent + (kind === "converge" ? 1 : 0),
  });
  const remediate = (source: Source): Watch => {
    if (settings.updateBranch === "never" && (source === "conflicts" || (source === "gate" && gate?.behind)))
      return escalated(watch, "update_refused", `There is ${TROUBLES[source]}, and develop_update_branch is never.`);
    if (watch.spent < settings.remediationBudget) return start("converge", source, true);
    const detail = `There is ${TROUBLES[source]}, and the budget of ${settings.remediationBudget} fixes is spent.`;
    return escalated(watch, "remediation_exhausted", detail);
  };

  const fixes = settings.remediationBudget > 0;
  if (fixes && settings.answerComments && seen.openClaims > 0) return remediate("comments");
  // These two hold however far a busy base has moved since: the fix merges its live tip.
  if (fixes && settings.resolveConflicts && gate?.status === "conflict") return remediate("conflicts");
  if (fixes && settings.fixFailures && gate?.status === "red") return remediate("gate");
  const owesPush = gate?.status === "green" && gate.behind && mayUpdate && !gate.mayPush;
  if (settings.mergeGate && (gate?.base !== seen.base || owesPush)) return start("merge-gate", "gate", mayUpdate);
  if (fixes && settings.fixFailures && seen.ciFailed) return remediate("ci");

  const trouble =
    gate?.status === "conflict" ? "conflicts" : gate?.status === "red" ? "gate" : seen.ciFailed ? "ci" : undefined;
  if (trouble) return { ...watch, state: "gate_failed", detail: `There is ${TROUBLES[trouble]}.` };
  return {
    ...watch,
    state: gate?.behind ? "behind" : seen.approved && !seen.ciUnknown ? "ready_to_merge" : "awaiting_review",
    detail: seen.ciUnknown ? `CI is unknown: ${seen.ciUnknown}.` : "",
  };
}

const TROUBLES: Record<Source, string> = {
  panel: "a finding",
  comments: "a comment to answer",
  conflicts: "a conflict with the base",
  gate: "a check that fails when the base is merged",
  ci: "a failed CI status",
};

function escalated(watch: Watch, reason: string, detail: string): Watch {
  const needsHuman = { reason, detail, id: `${watch.head?.slice(0, 12)}-${watch.dispatches + watch.resumes}` };
  return { ...watch, state: "needs_human", detail, needsHuman };
}

/** The watch once the job that it was running has ended. */
export function afterJob(
  before: Watch,
  outcome: ConvergeOutcome | MergeGateOutcome,
  settings: Settings,
  now: number,
): Watch {
  const { running } = before;
  if (!running) return before;
  const { status, pushed_sha: pushed, head_sha: head, base_sha: base, message } = outcome;
  const { kind } = running;
  const watch: Watch = { ...before, running: null, head: pushed ?? before.head, detail: "" };
  const withSetbacks = (count: number): Watch => ({ ...watch, setbacks: { ...watch.setbacks, [kind]: count } });

  if ("verdict" in outcome && head && base && GATED.includes(status) && !outcome.push_error) {
    const behind = !pushed && outcome.behind === true;
    return { ...withSetbacks(0), gate: { head: pushed ?? head, base, status, behind, mayPush: running.push } };
  }
  if ("succeeded" in outcome && FIXED_OR_NOT.includes(status)) return afterFix(withSetbacks(0), running, outcome);
  if (status === "cancelled") return escalated(watch, "cancelled", message);

  // The PR changed under it, or the host or the forge let it down. A run that got to its end has been paid for.
  const refund =
    kind === "converge" && (outcome.run_id === null || status === "infra_failed" || status === "interrupted");
  const overtaken = OVERTAKEN.includes(status);
  const again = {
    ...withSetbacks(watch.setbacks[kind] + 1),
    spent: watch.spent - (refund ? 1 : 0),
    gate: overtaken ? null : watch.gate,
  };
  if (again.setbacks[kind] >= SETBACKS)
    return escalated(again, "infra", `${kind} came to nothing ${SETBACKS} times: ${message}`);
  const wait = overtaken ? 0 : POLLS_AFTER_SETBACK * settings.pollSeconds * 1000;
  return { ...again, retryAt: now + wait, detail: `${kind} will be tried again: ${message}` };
}

const GATED = ["green", "no_checks", "red", "conflict"];
const FIXED_OR_NOT = ["converged", "already_clean", "triage_rejected", "not_converged", "conflict_unsupported"];
const OVERTAKEN = ["merge_race", "head_moved", "base_moved", "no_conflict", "merged", "pr_closed"];

function afterFix(watch: Watch, { source }: Dispatch, outcome: ConvergeOutcome): Watch {
  const { status, pushed_sha: pushed, base_sha: base, message, run_id: run, external_outcomes: external } = outcome;
  const gated =
    pushed && base ? { ...watch, gate: { head: pushed, base, status: "green", behind: false, mayPush: true } } : watch;
  if (external.some(({ disposition }) => disposition === "reverted"))
    return escalated(gated, "disputed", "A fix that a comment asked for was undone during review.");
  if (outcome.succeeded) {
    if (pushed) return gated;
    // The merge-gate was wrong, or its check is flaky.
    const unchanged = source === "gate" && watch.gate ? { ...watch, gate: { ...watch.gate, status: "green" } } : watch;
    return watch.forgiven ? unchanged : { ...unchanged, forgiven: true, spent: watch.spent - 1 };
  }
  // Comments that are still unanswered bring the same run back for more rounds, while the budget lasts.
  if (source === "comments" && outcome.develop_status === "max_rounds") return watch;
  const reason =
    source === "conflicts" ? "conflict_unresolved" : source === "comments" ? "disputed" : "remediation_exhausted";
  const unpushed = outcome.fixer_commits.length > 0 ? ` Its work is kept: story-develop converge-push ${run}` : "";
  return escalated(watch, reason, `The fix for ${TROUBLES[source]} ended as ${status}. ${message}${unpushed}`);
}
