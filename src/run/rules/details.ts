import { isGreen } from "../../checks/rules/checks.js";
import { describeResult } from "../../checks/rules/result.js";
import { CODER, getAnsweringModel } from "../../engines/rules/agents.js";
import { formatLesson } from "../../memory/rules/select.js";
import { listChoices } from "./choices.js";
import { CANCELLED, type Decision } from "./endings.js";
import { buildEvidence, type Evidence } from "./evidence.js";
import type { CriterionEntry } from "./handoff/parse.js";
import { type Finding, filterBlocking, isOpen, qualifyId } from "./ledger.js";
import { describeStep } from "./progress.js";
import {
  type Cost,
  computeCost,
  computeLedger,
  findCurrentStop,
  findHandoff,
  findLastTurnRound,
  getLastGateRound,
  getLastRound,
  listSteps,
  type RunRecord,
} from "./record.js";
import { listQuestions } from "./result.js";
import type { Step, StepOf } from "./steps.js";

// The data that the web page shows about one run.

interface Remark {
  who: string;
  text: string;
}

/** What a stopped run asks the operator. */
export interface PendingQuestion {
  /** The number of its stop. */
  stop: number;
  summary: string;
  /** The coder's questions, or else the findings that block, by their ids. */
  points: { id: string; remarks: Remark[] }[];
  choices: Decision[];
}

export interface TimelineEntry {
  at: string;
  round: number;
  text: string;
  tone: "good" | "bad" | "plain";
  seconds: number;
  /** A handoff's summary, a check's output, or what went wrong. */
  more: string;
}

export interface FindingHistory extends Pick<Finding, "id" | "severity" | "status" | "files"> {
  open: boolean;
  blocking: boolean;
  dialogue: (Remark & { round: number; verb: string })[];
}

interface CriterionProof {
  id: string;
  text: string;
  /** From the latest handoff of each role that mapped it. */
  claims: (Omit<CriterionEntry, "id"> & { who: string; round: number })[];
}

export interface RunDetails {
  asking: PendingQuestion | null;
  timeline: TimelineEntry[];
  findings: FindingHistory[];
  criteria: CriterionProof[];
  /** The result of the `proof` check on the change's tests. */
  proof: { text: string; passed: boolean; tests: string[] } | null;
  evidence: Evidence;
  total: Cost;
  /** Null stands for a cost that is not known. */
  costs: { round: number; role: string; model: string; usd: number | null }[];
}

const MAX_POINTS = 5;

export function toRunDetails(run: RunRecord): RunDetails {
  const proof = listSteps(run, "check").findLast(
    ({ name, round }) => name === "proof" && round === getLastGateRound(run),
  );
  return {
    asking: findPendingQuestion(run),
    timeline: buildTimeline(run),
    findings: listFindingHistories(run),
    criteria: listCriteria(run),
    proof: proof ? { text: describeResult(proof), passed: proof.outcome === "passed", tests: proof.tests } : null,
    evidence: buildEvidence(run),
    total: computeCost(run),
    costs: listSteps(run, "turn").map((turn) => ({
      round: turn.round,
      role: turn.role,
      model: getAnsweringModel(turn),
      usd: turn.costUsd,
    })),
  };
}

export function findPendingQuestion(run: RunRecord): PendingQuestion | null {
  const stop = findCurrentStop(run);
  const choices = listChoices(run);
  if (!stop || choices.length === 0) return null;
  return { stop: stop.number, summary: stop.deliveryError ?? stop.summary, points: listPoints(run, stop), choices };
}

function listPoints(run: RunRecord, { status }: StepOf<"stop">): PendingQuestion["points"] {
  const draft = listSteps(run, "brief")[0]?.draft;
  if (status === "held_for_brief_review" && draft)
    return [{ id: "brief review", remarks: [{ who: "Draft", text: draft }] }];

  const questions = status === "needs_decision" ? listQuestions(run) : [];
  if (questions.length > 0) {
    return questions.map(({ finding, question, options }) => ({
      id: finding,
      remarks: [
        { who: "Question", text: question },
        { who: "Options", text: options },
      ],
    }));
  }

  const blocking = filterBlocking(computeLedger(run), run.plan.panel).slice(0, MAX_POINTS);
  return blocking.map(({ id, reviewer, rationale, response }) => {
    const remarks = [{ who: reviewer, text: rationale }];
    if (response) remarks.push({ who: CODER, text: response.text });
    return { id, remarks };
  });
}

function buildTimeline({ steps }: RunRecord): TimelineEntry[] {
  const timeline: TimelineEntry[] = [];
  let round = 0;
  for (const step of steps.toSorted((a, b) => a.at.localeCompare(b.at))) {
    if ("round" in step) round = Math.max(round, step.round);
    const [line = "", ...notes] = describeStep(step);
    const { text = line.replace(/^round \d+: /, ""), tone = "plain", more } = describeForTimeline(step);
    if (!text) continue;
    const seconds = "seconds" in step ? step.seconds : 0;
    const details = more ? [more, ...notes] : notes;
    timeline.push({ at: step.at, round, text, tone, seconds, more: details.join("\n") });
  }
  return timeline;
}

function describeForTimeline(step: Step): Partial<Pick<TimelineEntry, "text" | "tone" | "more">> {
  switch (step.kind) {
    case "turn": {
      const { outcome } = step;
      if (outcome.kind !== "done")
        return { tone: "bad", more: outcome.kind === "failed" ? outcome.message : outcome.problems.join("\n") };
      const more = outcome.handoff?.summary ?? "";
      if (step.role === CODER) return { more };
      return { tone: outcome.handoff?.status === "LGTM" ? "good" : "bad", more };
    }
    case "check":
      if (step.outcome === "n_a" || step.outcome === "not_measured") return { more: step.tail.trim() };
      return { tone: isGreen(step.outcome) ? "good" : "bad", more: step.tail.trim() };
    case "stop":
      return {
        text: step.summary === CANCELLED ? step.summary : `${step.status}: ${step.summary}`,
        tone: step.status === "approved" ? "good" : "bad",
        more: step.deliveryError ?? "",
      };
    case "decision":
      return step.automatic ? {} : { text: `you chose ${step.choice}` };
    case "wait":
      return step.reason ? { tone: "bad" } : {};
    case "lessons":
      return { more: step.lessons.map(formatLesson).join("\n") };
    case "order":
      return { more: step.text ?? "" };
    default:
      return {};
  }
}

function listFindingHistories(run: RunRecord): FindingHistory[] {
  const dialogues = new Map<string, FindingHistory["dialogue"]>();
  let before = new Map<string, Finding>();
  for (let round = 1; round <= getLastRound(run); round++) {
    const answered = new Map(
      computeLedger(run, round, { beforeReviews: true }).map((finding) => [finding.id, finding]),
    );
    const ledger = computeLedger(run, round);
    for (const finding of ledger) {
      const { id, reviewer: who, response, status } = finding;
      const dialogue = dialogues.get(id) ?? [];
      const earlier = before.get(id);
      dialogues.set(id, dialogue);
      if (!earlier) dialogue.push({ round, who, verb: "raised it", text: finding.rationale });
      if (response?.round === round) {
        const question = answered.get(id)?.decision?.round === round ? finding.decision?.question : undefined;
        dialogue.push({ round, who: CODER, ...describeResponse(response, question) });
      }
      const isMentioned = findHandoff(run, who, round)?.findings.some((entry) => qualifyId(who, entry.id) === id);
      if (earlier && isOpen(earlier) && (isMentioned || !isOpen(finding))) {
        const text = finding.deferralReason || (finding.followUp === earlier.followUp ? "" : finding.followUp);
        dialogue.push({ round, who, verb: isOpen(finding) ? "upheld it" : `closed it as ${status}`, text });
      }
    }
    before = new Map(ledger.map((finding) => [finding.id, finding]));
  }
  const ledger = computeLedger(run);
  const blocking = new Set(filterBlocking(ledger, run.plan.panel));
  return ledger.map((finding) => {
    const { id, severity, status, files } = finding;
    return {
      id,
      severity,
      status,
      files,
      open: isOpen(finding),
      blocking: blocking.has(finding),
      dialogue: dialogues.get(id) ?? [],
    };
  });
}

function describeResponse(
  { text, disputed }: NonNullable<Finding["response"]>,
  question: string | undefined,
): { verb: string; text: string } {
  if (!question) return { verb: disputed ? "disputed it" : "answered", text };
  return { verb: "asked for a decision", text: question === text ? text : `${text}\n${question}` };
}

function listCriteria(run: RunRecord): CriterionProof[] {
  const maps = [...run.plan.panel.map(({ role }) => role), CODER].map((who) => {
    const round = findLastTurnRound(run, who);
    return { who, round, entries: findHandoff(run, who, round)?.criteria ?? [] };
  });
  return run.plan.story.criteria.map(({ id, text }) => ({
    id,
    text,
    claims: maps.flatMap(({ who, round, entries }) =>
      entries.flatMap(({ id: named, ...entry }) => (named === id ? { ...entry, who, round } : [])),
    ),
  }));
}
