import { frameDraft } from "../../../brief-review/rules/brief.js";
import { digest } from "../../../lib/digest.js";
import type { Mapping } from "../../../lib/mapping.js";
import { fence, formatCost, plural } from "../../../lib/text.js";
import {
  computeCost,
  findCurrentStop,
  findDelivery,
  getLastRound,
  listSteps,
  type RunRecord,
} from "../../../run/rules/record.js";
import { countFindingsBySeverity, getTestGateVerdict } from "../../../run/rules/result.js";
import { listDisagreements } from "../../rules/disagreements.js";
import { makeQuestionKey, type StoryStatus } from "../../rules/story-status.js";
import type { Question } from "../../rules/sync-state.js";

// What is written to Lithos. The names are lithos-loom's, which operators' queries rely on.

/** The text of a Lithos finding. Its key is posted with it, so that it is never posted twice. */
export interface Note {
  key: string;
  text: string;
}

export function buildFrictionNote(text: string): Note {
  return { key: digest([text]), text: `[Friction] ${text}` };
}

/** A run's `develop_*` metadata. Null deletes a key. */
export function buildRunMetadata(run: RunRecord): Mapping {
  const { plan } = run;
  return {
    develop_status: findCurrentStop(run)?.status ?? null,
    develop_branch: plan.branch,
    develop_run_id: plan.runId,
    develop_rounds: getLastRound(run),
    develop_cost_usd: Number(computeCost(run).usd.toFixed(4)),
    develop_pr_url: findDelivery(run)?.pr?.url ?? null,
    develop_review_profile_used: plan.settings.profile,
    develop_review_panel: plan.panel.map(({ role }) => role),
    develop_findings_by_severity: countFindingsBySeverity(run),
    develop_test_gate_verdict: getTestGateVerdict(run),
  };
}

/** A note for every stop so far, so that one which was answered during an outage is reported too. */
export function buildStopNotes(run: RunRecord): Note[] {
  const { runId, branch, base } = run.plan;
  return listSteps(run, "stop").map((stop) => {
    const pr = listSteps(run, "delivery").find(({ number }) => number === stop.number)?.pr;
    const byHand = listSteps(run, "decision").some(
      ({ choice, number }) => choice === "deliver" && number === stop.number - 1,
    );
    const cost = formatCost(computeCost({ ...run, steps: listSteps(run, "turn").filter(({ at }) => at <= stop.at) }));
    let prefix = "[DevelopResult]";
    if (byHand) prefix = "[ManualDelivery]";
    else if (stop.status === "held_for_brief_review") prefix = "[BriefReview]";
    const lines = [
      `${prefix} ${stop.status}: ${stop.deliveryError ?? stop.summary}`,
      `Run ${runId} on ${branch}, from ${base.sha.slice(0, 12)}: ${plural(stop.round, "round")}, ${cost}.`,
      ...(pr ? [`Pull request: ${pr.url}`] : []),
    ];
    return { key: makeQuestionKey(run, stop), text: lines.join("\n") };
  });
}

const ON_COMPLETING: Record<Question["retry"], string> = {
  resume: "resume the run where it stopped",
  redevelop: "develop the story again, as it then reads, on a new branch",
  deliver: "try the delivery again",
  start: "try again, once that is put right",
  watch: "give the PR's watcher a new budget",
  accept: "complete the story",
};

export function buildQuestionNotes({ run }: StoryStatus, question: Question, gateId: string): Note[] {
  const { key, reason, summary, retry } = question;
  if (reason === "brief_review") return [];
  const notes: Note[] = [];
  if (retry === "start") notes.push({ key: `${key}-cause`, text: `[Friction] ${summary}` });
  else if (reason.startsWith("pr_")) notes.push({ key: `${key}-cause`, text: `[DeliveredPRClosed] ${summary}` });
  const disputes = run ? listDisagreements(run) : [];
  if (disputes.length > 0) notes.push({ key: `${key}-dispute`, text: `[ReviewDispute]\n${disputes.join("\n")}` });
  notes.push({
    key: `${key}-gate`,
    text: `[NeedsHuman] ${reason}: ${summary}\nComplete gate ${gateId} to ${ON_COMPLETING[retry]}.`,
  });
  return notes;
}

export function describeGate({ run }: StoryStatus, { reason, summary, retry, actions }: Question): string {
  const draft = reason === "brief_review" && run && listSteps(run, "brief")[0];
  if (draft) {
    return [
      summary,
      `Edit the text between the two headings, or empty it, and complete this gate. It is appended to the story as it stands, and the coder starts at ${run.plan.base.sha}. To give the story up, cancel the story.`,
      frameDraft(draft.draft),
    ].join("\n\n");
  }
  const disputes = run ? listDisagreements(run) : [];
  return [
    fence([summary, ...disputes].join("\n")),
    `Complete this gate to ${ON_COMPLETING[retry]}. To give the story up, cancel the story.`,
    ...(actions.length > 0 ? ["Or, on its host:", fence(actions.join("\n"), "sh")] : []),
  ].join("\n\n");
}
