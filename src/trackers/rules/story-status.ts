import type { Watch } from "../../pull-requests/rules/watch.js";
import { listChoices } from "../../run/rules/choices.js";
import { VERDICTS } from "../../run/rules/endings.js";
import { currentStop, findDelivery, getPhase, listSteps, type RunRecord } from "../../run/rules/record.js";
import { escalationReason } from "../../run/rules/result.js";
import type { StepOf } from "../../run/rules/steps.js";
import { redispatchAt } from "../../run/rules/usage-limits.js";
import { completesOnApproval } from "./ref.js";
import type { Question, StoredRefusal, SyncState } from "./sync-state.js";

/** Where a story stands, as its tracker is to show it. */
export interface StoryStatus {
  state: Exclude<SyncState["state"], "queued">;
  run: RunRecord | undefined;
  pr: { url: string; number: number } | null;
  question: Question | null;
  watch: Watch | undefined;
}

export interface Facts {
  run: RunRecord | undefined;
  refusal: StoredRefusal | undefined;
  watch: Watch | undefined;
}

export function computeStoryStatus(syncState: SyncState, { run: latest, refusal, watch }: Facts): StoryStatus {
  const run = latest && getPhase(latest) !== "superseded" ? latest : undefined;
  const pr = (run && findDelivery(run)?.pr) ?? null;
  const at = (state: StoryStatus["state"], question: Question | null = null) => ({ state, run, pr, question, watch });
  if (syncState.ended) return at(syncState.ended);
  if (!run) {
    if (!refusal || refusal.passing) return at("preparing");
    return at("stopped", {
      key: `refused-${syncState.taskId.slice(0, 8)}-${Date.parse(refusal.at).toString(36)}`,
      reason: "failed",
      summary: refusal.message,
      retry: "start",
      actions: [],
    });
  }

  const stop = currentStop(run);
  const phase = getPhase(run);
  if (phase === "delivering" || phase === "abandoned") return at(phase);
  if (!stop || redispatchAt(run)) return at("working");
  if (phase === "waiting") return at("stopped", questionAt(run, stop));

  const { runId, branch, prGate } = run.plan;
  const ask = (reason: string, summary: string, retry: Question["retry"], action: string, key = reason) => ({
    key: `${makeQuestionKey(run, stop)}-${key}`,
    reason,
    summary,
    retry,
    actions: [`story-develop ${action}`],
  });
  const prState = syncState.pr?.url === pr?.url ? syncState.pr?.state : undefined;
  const completes = completesOnApproval(syncState.tracker) && stop.status === "approved";
  if (prState === "merged" || completes) return at("done");
  if (!pr)
    return at(
      "stopped",
      ask("delivery", `The work is on the local branch ${branch}, and has no PR.`, "accept", `deliver ${runId}`),
    );
  if (prState === "closed")
    return at(
      "stopped",
      ask("pr_closed_unmerged", `${pr.url} was closed without being merged.`, "redevelop", `redevelop ${runId}`),
    );
  if (prState === "gone")
    return at(
      "stopped",
      ask("pr_gone", `${pr.url} is gone, or the token can no longer see it.`, "redevelop", `redevelop ${runId}`),
    );
  if (!prGate) {
    // Something has to keep the story from being developed again.
    const before = listSteps(run, "stop").at(-2);
    const kept = before && questionAt(run, before);
    return at(
      "stopped",
      kept?.retry === "redevelop"
        ? kept
        : ask(
            "delivery",
            `${pr.url} was opened without a PR gate.`,
            "accept",
            `watch ${pr.number} --repo ${syncState.repo}`,
          ),
    );
  }
  const trouble = watch?.state === "needs_human" && watch.needsHuman;
  return at(
    "delivered",
    trouble
      ? ask(
          watchReason(trouble.reason),
          trouble.detail,
          "watch",
          `watch ${pr.number} --repo ${syncState.repo}`,
          trouble.id,
        )
      : null,
  );
}

/** In the words of result.json's `escalation`. */
export function watchReason(reason: string): string {
  return { update_refused: "conflict_unresolved", cancelled: "failed" }[reason] ?? reason;
}

/** Run ids repeat when a state directory is lost, and a stop's time does not. */
export function makeQuestionKey(run: RunRecord, { number, at }: StepOf<"stop">): string {
  return `${run.plan.runId}-${number}-${Date.parse(at).toString(36)}`;
}

export function questionAt(run: RunRecord, stop: StepOf<"stop">): Question {
  const judged = VERDICTS.includes(stop.status) || (stop.status === "failed" && stop.role !== undefined);
  const flags = {
    cost_exceeded: " --max-cost-usd USD",
    disputed: " --answer TEXT",
    needs_decision: " --answer TEXT",
  } as Record<string, string>;
  return {
    key: makeQuestionKey(run, stop),
    reason: escalationReason(stop),
    summary: stop.deliveryError ?? stop.summary,
    retry: stop.deliveryError ? "deliver" : judged ? "redevelop" : "resume",
    actions: listChoices(run).map(
      (verb) => `story-develop ${verb} ${run.plan.runId}${(verb === "resume" && flags[stop.status]) || ""}`,
    ),
  };
}

/** Names the point that a run has reached, so that a command can tell when the tracker knows of it. */
export function describePosition(run: RunRecord | undefined): string {
  return run && getPhase(run) !== "superseded"
    ? `${run.plan.runId} ${listSteps(run, "stop").length} ${getPhase(run)}`
    : "no run";
}
