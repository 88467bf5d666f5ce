import { isGreen } from "../../checks/rules/checks.js";
import { describeResult } from "../../checks/rules/result.js";
import { CODER, modelOf } from "../../engines/rules/agents.js";
import { choicesOf } from "./choices.js";
import { CANCELLED, type Decision } from "./endings.js";
import type { CriterionEntry } from "./handoff/parse.js";
import { blockingFindings, type Finding, isOpen, qualify } from "./ledger.js";
import { describeStep } from "./progress.js";
import {
  type Cost,
  costOf,
  currentStop,
  handoffOf,
  lastGateRound,
  lastRound,
  lastTurnBefore,
  ledgerAt,
  type RunRecord,
  stepsOf,
} from "./record.js";
import { questionsOf } from "./result.js";
import type { Step } from "./steps.js";

// A run as its page shows it.

export interface Remark {
  who: string;
  text: string;
}

/** What a stopped run wants to know. */
export interface Asking {
  /** The number of its stop. */
  stop: number;
  summary: string;
  /** The coder's questions, or else the findings that block, by their ids. */
  points: { id: string; remarks: Remark[] }[];
  choices: Decision[];
}

export interface Moment {
  at: string;
  round: number;
  text: string;
  tone: "good" | "bad" | "plain";
  seconds: number;
  /** A handoff's summary, a check's output, or what went wrong. */
  more: string;
}

export interface FindingStory extends Pick<Finding, "id" | "severity" | "status" | "files"> {
  open: boolean;
  blocking: boolean;
  dialogue: (Remark & { round: number; verb: string })[];
}

export interface CriterionProof {
  id: string;
  text: string;
  /** From the latest handoff of each role that mapped it. */
  claims: (Omit<CriterionEntry, "id"> & { who: string; round: number })[];
}

export interface RunDetails {
  asking: Asking | null;
  timeline: Moment[];
  findings: FindingStory[];
  criteria: CriterionProof[];
  /** What the `proof` check made of the change's tests. */
  proof: { text: string; passed: boolean; tests: string[] } | null;
  total: Cost;
  /** Null stands for a cost that is not known. */
  costs: { round: number; role: string; model: string; usd: number | null }[];
}

const MAX_POINTS = 5;

export function detailsOf(run: RunRecord): RunDetails {
  const proof = stepsOf(run, "check").findLast(({ name, round }) => name === "proof" && round === lastGateRound(run));
  return {
    asking: askingOf(run),
    timeline: timelineOf(run),
    findings: findingsOf(run),
    criteria: criteriaOf(run),
    proof: proof ? { text: describeResult(proof), passed: proof.outcome === "passed", tests: proof.tests } : null,
    total: costOf(run),
    costs: stepsOf(run, "turn").map((turn) => ({
      round: turn.round,
      role: turn.role,
      model: modelOf(turn),
      usd: turn.costUsd,
    })),
  };
}

export function askingOf(run: RunRecord): Asking | null {
  const [stop, choices] = [currentStop(run), choicesOf(run)];
  if (!stop || choices.length === 0) return null;
  const draft = stop.status === "held_for_brief_review" ? stepsOf(run, "brief")[0]?.draft : undefined;
  const questions = stop.status === "needs_decision" ? questionsOf(run) : [];
  const asked = questions.map(({ finding, question, options }) => ({
    id: finding,
    remarks: [
      { who: "Question", text: question },
      { who: "Options", text: options },
    ],
  }));
  const blocking = blockingFindings(ledgerAt(run), run.plan.panel).map(({ id, reviewer, rationale, response }) => ({
    id,
    remarks: [{ who: reviewer, text: rationale }, ...(response ? [{ who: CODER, text: response.text }] : [])],
  }));
  const points = draft
    ? [{ id: "brief review", remarks: [{ who: "Draft", text: draft }] }]
    : asked.length > 0
      ? asked
      : blocking.slice(0, MAX_POINTS);
  return { stop: stop.number, summary: stop.deliveryError ?? stop.summary, points, choices };
}

function timelineOf({ steps }: RunRecord): Moment[] {
  let round = 0;
  return steps
    .toSorted((a, b) => a.at.localeCompare(b.at))
    .flatMap((step) => {
      round = Math.max(round, "round" in step ? step.round : 0);
      const [line = "", ...notes] = describeStep(step);
      const { text = line.replace(/^round \d+: /, ""), tone = "plain", more = "" } = aboutStep(step);
      const seconds = "seconds" in step ? step.seconds : 0;
      return text ? { at: step.at, round, text, tone, seconds, more: [more || [], notes].flat().join("\n") } : [];
    });
}

function aboutStep(step: Step): Partial<Pick<Moment, "text" | "tone" | "more">> {
  switch (step.kind) {
    case "turn": {
      const { outcome } = step;
      if (outcome.kind !== "done")
        return { tone: "bad", more: outcome.kind === "failed" ? outcome.message : outcome.problems.join("\n") };
      const tone = step.role === CODER ? "plain" : outcome.handoff?.status === "LGTM" ? "good" : "bad";
      return { tone, more: outcome.handoff?.summary ?? "" };
    }
    case "check":
      return {
        tone: step.outcome === "n_a" ? "plain" : isGreen(step.outcome) ? "good" : "bad",
        more: step.tail.trim(),
      };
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
    case "order":
      return { more: step.text ?? "" };
    default:
      return {};
  }
}

function findingsOf(run: RunRecord): FindingStory[] {
  const dialogues = new Map<string, FindingStory["dialogue"]>();
  let before = new Map<string, Finding>();
  for (let round = 1; round <= lastRound(run); round++) {
    const answered = new Map(ledgerAt(run, round, { beforeReviews: true }).map((finding) => [finding.id, finding]));
    const ledger = ledgerAt(run, round);
    for (const finding of ledger) {
      const { id, reviewer: who, response, status } = finding;
      const [dialogue, earlier] = [dialogues.get(id) ?? [], before.get(id)];
      dialogues.set(id, dialogue);
      if (!earlier) dialogue.push({ round, who, verb: "raised it", text: finding.rationale });
      if (response?.round === round) {
        const question = answered.get(id)?.decision?.round === round && finding.decision?.question;
        const verb = question ? "asked for a decision" : response.disputed ? "disputed it" : "answered";
        dialogue.push({
          round,
          who: CODER,
          verb,
          text: [...new Set([response.text, question || []].flat())].join("\n"),
        });
      }
      const isMentioned = handoffOf(run, who, round)?.findings.some((entry) => qualify(who, entry.id) === id);
      if (earlier && isOpen(earlier) && (isMentioned || !isOpen(finding))) {
        const text = finding.deferralReason || (finding.followUp === earlier.followUp ? "" : finding.followUp);
        dialogue.push({ round, who, verb: isOpen(finding) ? "upheld it" : `closed it as ${status}`, text });
      }
    }
    before = new Map(ledger.map((finding) => [finding.id, finding]));
  }
  const ledger = ledgerAt(run);
  const blocking = new Set(blockingFindings(ledger, run.plan.panel));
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

function criteriaOf(run: RunRecord): CriterionProof[] {
  const maps = [...run.plan.panel.map(({ role }) => role), CODER].map((who) => {
    const round = lastTurnBefore(run, who);
    return { who, round, entries: handoffOf(run, who, round)?.criteria ?? [] };
  });
  return run.plan.story.criteria.map(({ id, text }) => ({
    id,
    text,
    claims: maps.flatMap(({ who, round, entries }) =>
      entries.flatMap(({ id: named, ...entry }) => (named === id ? { ...entry, who, round } : [])),
    ),
  }));
}
