import type { Watch } from "../../pull-requests/rules/watch.js";
import { isStoppedByOperator, listChoices } from "../../run/rules/choices.js";
import { CANCELLED, type DevelopStatus, VERDICTS } from "../../run/rules/endings.js";
import { findCurrentStop, findDelivery, getPhase, listSteps, type RunRecord } from "../../run/rules/record.js";
import { getEscalationReason } from "../../run/rules/result.js";
import type { StepOf } from "../../run/rules/steps.js";
import { findRedispatchTime } from "../../run/rules/usage-limits.js";
import { completesOnApproval } from "./ref.js";
import type { Question, StoredRefusal, SyncState } from "./sync-state.js";

/** A story's status, as its tracker should show it. */
export interface StoryStatus {
  state: Exclude<SyncState["state"], "queued">;
  run: RunRecord | undefined;
  pr: { url: string; number: number } | null;
  question: Question | null;
  watch: Watch | undefined;
}

/** What the status is computed from. */
export interface Facts {
  run: RunRecord | undefined;
  refusal: StoredRefusal | undefined;
  watch: Watch | undefined;
}

export function computeStoryStatus(syncState: SyncState, { run: latest, refusal, watch }: Facts): StoryStatus {
  const run = latest && getPhase(latest) !== "superseded" ? latest : undefined;
  const pr = (run && findDelivery(run)?.pr) ?? null;
  const toStatus = (state: StoryStatus["state"], question: Question | null = null) => ({
    state,
    run,
    pr,
    question,
    watch,
  });
  if (syncState.ended) return toStatus(syncState.ended);
  if (!run) {
    if (!refusal || refusal.passing) return toStatus("preparing");
    return toStatus("stopped", {
      key: `refused-${syncState.taskId.slice(0, 8)}-${Date.parse(refusal.at).toString(36)}`,
      reason: "failed",
      summary: refusal.message,
      retry: "start",
      actions: [],
      ...(refusal.message === CANCELLED && { isExpected: true }),
    });
  }

  const stop = findCurrentStop(run);
  const phase = getPhase(run);
  if (phase === "delivering" || phase === "abandoned") return toStatus(phase);
  if (!stop || findRedispatchTime(run)) return toStatus("working");
  if (phase === "waiting") return toStatus("stopped", buildStopQuestion(run, stop));

  // The run has been delivered, so the status depends on what has become of its PR.
  const { runId, branch, prGate } = run.plan;
  const buildQuestion = (reason: string, summary: string, retry: Question["retry"], action: string, key = reason) => ({
    key: `${makeQuestionKey(run, stop)}-${key}`,
    reason,
    summary,
    retry,
    actions: [`story-develop ${action}`],
  });
  const prState = syncState.pr?.url === pr?.url ? syncState.pr?.state : undefined;
  const completes = completesOnApproval(syncState.tracker) && stop.status === "approved";
  if (prState === "merged" || completes) return toStatus("done");
  if (!pr) {
    const summary = `The work is on the local branch ${branch}, and has no PR.`;
    return toStatus("stopped", buildQuestion("delivery", summary, "accept", `deliver ${runId}`));
  }
  if (prState === "closed") {
    const summary = `${pr.url} was closed without being merged.`;
    return toStatus("stopped", buildQuestion("pr_closed_unmerged", summary, "redevelop", `redevelop ${runId}`));
  }
  if (prState === "gone") {
    const summary = `${pr.url} is gone, or the token can no longer see it.`;
    return toStatus("stopped", buildQuestion("pr_gone", summary, "redevelop", `redevelop ${runId}`));
  }
  const watchAction = `watch ${pr.number} --repo ${syncState.repo}`;
  if (!prGate) {
    // With no PR gate, only an open question keeps the story from being developed again.
    const earlierStop = listSteps(run, "stop").at(-2);
    const earlierQuestion = earlierStop && buildStopQuestion(run, earlierStop);
    if (earlierQuestion?.retry === "redevelop") return toStatus("stopped", earlierQuestion);
    return toStatus(
      "stopped",
      buildQuestion("delivery", `${pr.url} was opened without a PR gate.`, "accept", watchAction),
    );
  }
  if (watch?.state !== "needs_human" || !watch.needsHuman) return toStatus("delivered");
  const { reason, detail, id } = watch.needsHuman;
  return toStatus("delivered", buildQuestion(translateWatchReason(reason), detail, "watch", watchAction, id));
}

/** Translates a watcher's reason for giving up into one of those that result.json's `escalation` uses. */
export function translateWatchReason(reason: string): string {
  return (
    { update_refused: "conflict_unresolved", cancelled: "failed", parent_closed: "pr_closed_unmerged" }[reason] ??
    reason
  );
}

/** The key includes the stop's time, because run ids repeat after a state directory is lost. */
export function makeQuestionKey(run: RunRecord, { number, at }: StepOf<"stop">): string {
  return `${run.plan.runId}-${number}-${Date.parse(at).toString(36)}`;
}

/** The flags that `resume` needs after these stops. */
const RESUME_FLAGS: Partial<Record<DevelopStatus, string>> = {
  cost_exceeded: " --max-cost-usd USD",
  disputed: " --answer TEXT",
  needs_decision: " --answer TEXT",
};

export function buildStopQuestion(run: RunRecord, stop: StepOf<"stop">): Question {
  return {
    key: makeQuestionKey(run, stop),
    reason: getEscalationReason(stop),
    summary: stop.deliveryError ?? stop.summary,
    retry: chooseRetry(stop),
    actions: listChoices(run).map((verb) => {
      const flags = verb === "resume" ? (RESUME_FLAGS[stop.status] ?? "") : "";
      return `story-develop ${verb} ${run.plan.runId}${flags}`;
    }),
    ...(isStoppedByOperator(run) && { isExpected: true }),
  };
}

function chooseRetry({ status, role, deliveryError }: StepOf<"stop">): Question["retry"] {
  if (deliveryError) return "deliver";
  const isVerdict = VERDICTS.includes(status) || (status === "failed" && role !== undefined);
  return isVerdict ? "redevelop" : "resume";
}

/** Identifies how far a run has got, so that a command can tell when the tracker has caught up with it. */
export function describePosition(run: RunRecord | undefined): string {
  return run && getPhase(run) !== "superseded"
    ? `${run.plan.runId} ${listSteps(run, "stop").length} ${getPhase(run)}`
    : "no run";
}
