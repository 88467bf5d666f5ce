// The PR watcher's decisions. Its workflow runs them, so this file imports nothing but types.

import type { Settings } from "../../config/rules/table.js";
import type { Source } from "./job.js";
import type { Dispatch, WatchRequest, WatchState } from "./watch.js";

export type WatchSettings = Pick<
  Settings,
  "answerComments" | "fixFailures" | "mergeGate" | "remediationBudget" | "resolveConflicts" | "updateBranch"
>;

/** The prefix of the id of each job request that a watcher makes. */
const WATCHER_REQUEST_PREFIX = "watch-";

export function isAskedByWatcher(ask: string): boolean {
  return ask.startsWith(WATCHER_REQUEST_PREFIX);
}

const FRESH_START = {
  spent: 0,
  forgiven: false,
  setbacks: { converge: 0, "merge-gate": 0 },
  retryAt: 0,
  needsHuman: null,
};
/** The reason for waiting that ends by itself when the closed PR is reopened. */
export const PARENT_CLOSED = "parent_closed";
const MAX_SETBACKS = 3;
const POLLS_AFTER_SETBACK = 10;

export function newWatchState({ url, gate }: Pick<WatchRequest, "url" | "gate">): WatchState {
  return {
    url,
    state: "awaiting_review",
    detail: "",
    head: gate?.head ?? null,
    gate,
    running: null,
    dispatches: 0,
    resumes: 0,
    ...FRESH_START,
  };
}

/** Applies the operator's `resume`, which resets the budget and retries whatever the watcher gave up on. */
export function afterGoAhead(watch: WatchState): WatchState {
  // A failed merge-gate is forgotten, because the base may have been fixed since.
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

/** What one poll read of an open PR. */
export interface Seen {
  head: string;
  base: string;
  /** The number of comment threads that need a reply. */
  openClaims: number;
  ciFailed: boolean;
  /** Why CI's status could not be read, if it could not. */
  ciUnknown: string | null;
  approved: boolean;
  mustBeUpToDate: boolean;
  /** Set if the PR's parents in a stack conflict with each other. */
  parentsConflict?: Dispatch["parentsConflict"];
}

/** Whether the PR's head is one that the watcher has neither seen nor pushed. That gives it a new budget. */
function isPushedByHuman(watch: WatchState, head: string): boolean {
  return watch.head !== null && watch.head !== head;
}

/** Whether a watcher that has given up will still be waiting for a person after it has seen this head. */
export function isWaitingForHuman(watch: WatchState, head: string): boolean {
  return watch.needsHuman !== null && watch.needsHuman.reason !== PARENT_CLOSED && !isPushedByHuman(watch, head);
}

/** The state after a poll. If `running` has become set, the workflow starts that job. */
export function afterPoll(before: WatchState, seen: Seen, settings: WatchSettings, now: number): WatchState {
  const watch = { ...before, head: seen.head, ...(isPushedByHuman(before, seen.head) && FRESH_START) };
  if (watch.needsHuman?.reason === PARENT_CLOSED) watch.needsHuman = null;
  if (watch.needsHuman) return { ...watch, state: "needs_human", detail: watch.needsHuman.detail };
  if (now < watch.retryAt) return watch;

  const gate = watch.gate?.head === seen.head ? watch.gate : undefined;
  const mayUpdate =
    settings.updateBranch === "always" || (settings.updateBranch === "when-required" && seen.mustBeUpToDate);
  const start = (kind: Dispatch["kind"], source: Source, push: boolean): WatchState => ({
    ...watch,
    state: source === "conflicts" ? "resolving_conflict" : "reconciling",
    detail: kind === "merge-gate" ? "running merge-gate" : `working on ${PROBLEMS[source]}`,
    running: {
      kind,
      source,
      push,
      head: seen.head,
      base: seen.base,
      ask: `${WATCHER_REQUEST_PREFIX}${now}-${watch.dispatches + 1}`,
    },
    dispatches: watch.dispatches + 1,
    spent: watch.spent + (kind === "converge" ? 1 : 0),
  });
  const remediate = (source: Source): WatchState => {
    if (settings.updateBranch === "never" && (source === "conflicts" || (source === "gate" && gate?.behind)))
      return escalate(watch, "update_refused", `There is ${PROBLEMS[source]}, and develop_update_branch is never.`);
    if (watch.spent < settings.remediationBudget) return start("converge", source, true);
    const detail = `There is ${PROBLEMS[source]}, and the budget of ${settings.remediationBudget} fixes is spent.`;
    return escalate(watch, "remediation_exhausted", detail);
  };

  const mayFix = settings.remediationBudget > 0;
  if (mayFix && settings.answerComments && seen.openClaims > 0) return remediate("comments");
  if (mayFix && settings.resolveConflicts && seen.parentsConflict) {
    const next = remediate("conflicts");
    return next.running ? { ...next, running: { ...next.running, parentsConflict: seen.parentsConflict } } : next;
  }
  // A conflict or a red gate counts even if the base has moved since, because the fix merges the base's current tip.
  if (mayFix && settings.resolveConflicts && gate?.status === "conflict") return remediate("conflicts");
  if (mayFix && settings.fixFailures && gate?.status === "red") return remediate("gate");
  const needsPush = gate?.status === "green" && gate.behind && mayUpdate && !gate.mayPush;
  if (settings.mergeGate && (gate?.base !== seen.base || needsPush)) return start("merge-gate", "gate", mayUpdate);
  if (mayFix && settings.fixFailures && seen.ciFailed) return remediate("ci");

  const problem = findProblem(gate?.status, seen);
  if (problem) return { ...watch, state: "gate_failed", detail: `There is ${PROBLEMS[problem]}.` };
  const detail = seen.ciUnknown ? `CI is unknown: ${seen.ciUnknown}.` : "";
  if (gate?.behind) return { ...watch, state: "behind", detail };
  return { ...watch, state: seen.approved && !seen.ciUnknown ? "ready_to_merge" : "awaiting_review", detail };
}

/** The state while a PR that this one builds on is closed. Only the PRs directly on top of that one notify anybody. */
export function afterHold(watch: WatchState, detail: string, isOwn: boolean): WatchState {
  if (watch.needsHuman || !isOwn) return { ...watch, state: "needs_human", detail: watch.needsHuman?.detail ?? detail };
  return escalate(watch, PARENT_CLOSED, detail);
}

function findProblem(gateStatus: string | undefined, { ciFailed, parentsConflict }: Seen): Source | undefined {
  if (gateStatus === "conflict" || parentsConflict) return "conflicts";
  if (gateStatus === "red") return "gate";
  return ciFailed ? "ci" : undefined;
}

const PROBLEMS: Record<Source, string> = {
  panel: "a finding",
  comments: "a comment to answer",
  conflicts: "a conflict with the base",
  gate: "a check that fails when the base is merged",
  ci: "a failed CI status",
};

function escalate(watch: WatchState, reason: string, detail: string): WatchState {
  const needsHuman = { reason, detail, id: `${watch.head?.slice(0, 12)}-${watch.dispatches + watch.resumes}` };
  return { ...watch, state: "needs_human", detail, needsHuman };
}

/** What the watcher needs to know of a job that has ended. */
export interface JobResult {
  status: string;
  message: string;
  runId: string | null;
  head: string | null;
  base: string | null;
  pushed: string | null;
  /** These two are set only by a merge-gate. */
  isBehind: boolean;
  pushFailed: boolean;
  /** The rest are set only by a converge. */
  succeeded: boolean;
  ranOutOfRounds: boolean;
  hasCommits: boolean;
  wasFixUndone: boolean;
}

const GATE_VERDICTS = ["green", "no_checks", "red", "conflict"];
const FIX_VERDICTS = ["converged", "already_clean", "triage_rejected", "not_converged", "conflict_unsupported"];
/** Statuses which mean that the PR or its base changed after the job was requested. */
const OUTDATED = ["merge_race", "head_moved", "base_moved", "no_conflict", "merged", "pr_closed"];

/** The state once the job that was running has ended. */
export function afterJob(before: WatchState, result: JobResult, pollMs: number, now: number): WatchState {
  const { running } = before;
  if (!running) return before;
  const { status, pushed, head, base, message } = result;
  const { kind } = running;
  const watch: WatchState = { ...before, running: null, head: pushed ?? before.head, detail: "" };
  const withSetbacks = (count: number): WatchState => ({ ...watch, setbacks: { ...watch.setbacks, [kind]: count } });

  if (kind === "merge-gate" && head && base && GATE_VERDICTS.includes(status) && !result.pushFailed) {
    const behind = !pushed && result.isBehind;
    return { ...withSetbacks(0), gate: { head: pushed ?? head, base, status, behind, mayPush: running.push } };
  }
  if (kind === "converge" && FIX_VERDICTS.includes(status)) return afterFix(withSetbacks(0), running, result);
  if (status === "cancelled") return escalate(watch, "cancelled", message);

  // The PR changed during the job, or the host or the forge failed. Only a run that finished counts against the budget.
  const refund =
    kind === "converge" && (result.runId === null || status === "infra_failed" || status === "interrupted");
  const isOutdated = OUTDATED.includes(status);
  const again = {
    ...withSetbacks(watch.setbacks[kind] + 1),
    spent: watch.spent - (refund ? 1 : 0),
    gate: isOutdated ? null : watch.gate,
  };
  if (again.setbacks[kind] >= MAX_SETBACKS)
    return escalate(again, "infra", `${kind} came to nothing ${MAX_SETBACKS} times: ${message}`);
  const wait = isOutdated ? 0 : POLLS_AFTER_SETBACK * pollMs;
  return { ...again, retryAt: now + wait, detail: `${kind} will be tried again: ${message}` };
}

function afterFix(watch: WatchState, { source, parentsConflict }: Dispatch, result: JobResult): WatchState {
  const { status, pushed, base, message, runId } = result;
  const gated =
    pushed && base ? { ...watch, gate: { head: pushed, base, status: "green", behind: false, mayPush: true } } : watch;
  if (result.wasFixUndone)
    return escalate(gated, "disputed", "A fix that a comment asked for was undone during review.");
  if (result.succeeded) {
    if (pushed || parentsConflict) return gated;
    // The fix found nothing to change, so the merge-gate was wrong or its check is flaky.
    const unchanged = source === "gate" && watch.gate ? { ...watch, gate: { ...watch.gate, status: "green" } } : watch;
    return watch.forgiven ? unchanged : { ...unchanged, forgiven: true, spent: watch.spent - 1 };
  }
  // While the budget lasts, the unanswered comments make the next poll continue this run for more rounds.
  if (source === "comments" && result.ranOutOfRounds) return watch;
  const reasons: Partial<Record<Source, string>> = { conflicts: "conflict_unresolved", comments: "disputed" };
  const reason = reasons[source] ?? "remediation_exhausted";
  const unpushed = result.hasCommits
    ? ` Its work is kept: story-develop ${parentsConflict ? "resume" : "converge-push"} ${runId}`
    : "";
  return escalate(watch, reason, `The fix for ${PROBLEMS[source]} ended as ${status}. ${message}${unpushed}`);
}
