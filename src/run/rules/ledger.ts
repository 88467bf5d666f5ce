import { isWaivableCheck } from "../../config/rules/check-names.js";
import { atLeast, type Reviewer, type Severity } from "../../engines/rules/agents.js";
import { type FindingEntry, type FindingStatus, type Handoff, UNRESOLVED } from "./handoff/parse.js";
import { chooseReproduction, type FindingReproduction, isReproduced } from "./reproductions.js";

/** The owner of findings that come from checks. */
export const GATE = "gate";

export interface Finding {
  /** `<reviewer>/f-001` or `gate/<check>-001`, kept across rounds. */
  id: string;
  /** Its reviewer, or `GATE`. */
  reviewer: string;
  raisedIn: number;
  severity: Severity;
  status: FindingStatus;
  files: string[];
  rationale: string;
  /** What a reviewer last added: a follow-up, or the reason for accepting a gate finding. */
  followUp: string;
  deferralReason: string;
  /** The coder's latest answer. It never resolves a finding. */
  response: { round: number; text: string; disputed: boolean; saysFixed?: true } | null;
  /** The round in which the coder began to dispute it, while it does. */
  disputedIn: number | null;
  /**
   * A question for the operator. Once a reviewer has contested it, the finding can be disputed but not asked about
   * again.
   */
  decision: { round: number; question: string; options: string; contested: boolean } | null;
  gate: { check: string; key: string; required: boolean; preexisting: boolean; isFinal?: boolean } | null;
  /** The reviewer's command or test for it, with its latest result. */
  reproduction?: FindingReproduction;
}

export type Ledger = readonly Finding[];

export const UNANSWERED = {
  followUp: "",
  deferralReason: "",
  response: null,
  disputedIn: null,
  decision: null,
} as const;

const MAX_QUESTION_CHARS = { each: 2000, perRun: 12_000 };

export function qualifyId(reviewer: string, id: string): string {
  return id.includes("/") ? id : `${reviewer}/${id}`;
}

export function formatSerial(number: number): string {
  return String(number).padStart(3, "0");
}

export function isOpen(finding: Finding): boolean {
  return UNRESOLVED.some((status) => status === finding.status);
}

/** Whether it is a check's finding that a reviewer may accept. */
export function isWaivable(finding: Finding): boolean {
  return isWaivableCheck(finding.gate?.check ?? "") && !finding.gate?.isFinal;
}

export function openFindings(ledger: Ledger, reviewer?: string): Finding[] {
  return ledger.filter((finding) => isOpen(finding) && (reviewer === undefined || finding.reviewer === reviewer));
}

/**
 * Open findings that block: a reviewer's at or above its threshold unless its reproduction showed nothing, and a required
 * check's unless the base has them too.
 */
export function filterBlocking(ledger: Ledger, panel: readonly Reviewer[]): Finding[] {
  return openFindings(ledger).filter(({ gate, reviewer, severity, reproduction }) => {
    if (gate) return gate.required && !gate.preexisting;
    if (reproduction && !reproduction.hasFailed) return false;
    return atLeast(severity, panel.find(({ role }) => role === reviewer)?.threshold ?? "minor");
  });
}

/** Updates the reviewer's own findings and numbers its new ones. `LGTM` closes those of its own that it does not mention. */
export function applyReview(ledger: Ledger, reviewer: string, round: number, handoff: Handoff): Ledger {
  const own = new Set(ledger.filter((finding) => finding.reviewer === reviewer).map((finding) => finding.id));
  const entries = new Map(handoff.findings.map((entry) => [qualifyId(reviewer, entry.id), entry]));
  const updated = ledger.map((finding): Finding => {
    const entry = entries.get(finding.id);
    if (!own.has(finding.id)) return entry && isWaivable(finding) ? applyAcceptance(finding, reviewer, entry) : finding;
    if (entry) return amend(finding, entry);
    if (isReproduced(finding)) return finding;
    return handoff.status === "LGTM" && isOpen(finding) ? { ...finding, status: "accepted" } : finding;
  });
  const raised = handoff.findings
    .filter((entry) => !own.has(qualifyId(reviewer, entry.id)) && !entry.id.startsWith(`${GATE}/`))
    .map(
      (entry, index): Finding => ({
        ...UNANSWERED,
        id: `${reviewer}/f-${formatSerial(own.size + index + 1)}`,
        reviewer,
        raisedIn: round,
        severity: entry.severity ?? "major",
        status: entry.status ?? "open",
        files: entry.files,
        rationale: entry.rationale,
        deferralReason: entry.deferralReason,
        gate: null,
        reproduction: chooseReproduction(undefined, entry.reproduction),
      }),
    );
  return [...updated, ...raised];
}

function amend(finding: Finding, entry: FindingEntry): Finding {
  const { decision } = finding;
  const reproduction = chooseReproduction(finding.reproduction, entry.reproduction);
  // While its reproduction fails, not even its reviewer can close it or make it minor.
  const { severity, status } = isReproduced(finding) && isReproduced({ reproduction }) ? finding : entry;
  return {
    ...finding,
    reproduction,
    severity: severity ?? finding.severity,
    status: status ?? finding.status,
    files: entry.files.length > 0 ? entry.files : finding.files,
    followUp: entry.decisionContest || (entry.rationale === finding.rationale ? "" : entry.rationale),
    deferralReason: entry.deferralReason || finding.deferralReason,
    decision: decision && { ...decision, contested: decision.contested || entry.decisionVerdict === "contest" },
  };
}

/** To accept a check's finding, a reviewer has to name it and give a reason. `LGTM` alone is not enough. */
function applyAcceptance(finding: Finding, reviewer: string, { status, rationale }: FindingEntry): Finding {
  return isOpen(finding) && status === "accepted" && rationale
    ? { ...finding, status, followUp: `Accepted by ${reviewer}: ${rationale}` }
    : finding;
}

/** Attaches the coder's answers. A bare `f-001` counts when only one open finding has that number. */
export function applyResponses(ledger: Ledger, round: number, handoff: Handoff): Ledger {
  const byId = new Map<string, Finding | null>();
  for (const finding of openFindings(ledger)) {
    const bare = finding.id.slice(finding.reviewer.length + 1);
    byId.set(finding.id, finding).set(bare, byId.has(bare) ? null : finding);
  }
  const answers = new Map(handoff.findings.map((entry) => [byId.get(entry.id), entry]));
  let questionChars = ledger.reduce(
    (sum, { decision }) => sum + (decision ? decision.question.length + decision.options.length : 0),
    0,
  );
  return ledger.map((finding): Finding => {
    const entry = answers.get(finding);
    if (!entry) return finding;
    const { decisionQuestion: question, decisionOptions: options } = entry;
    const disputed = entry.status === "disputed" || entry.status === "needs-decision";
    const response = {
      round,
      text: entry.coderResponse || entry.rationale || question,
      disputed,
      ...(entry.status === "fixed" && { saysFixed: true as const }),
    };
    if (finding.gate || (isReproduced(finding) && entry.status !== "needs-decision")) return { ...finding, response };

    const fits =
      [question, options].every((text) => text && text.length <= MAX_QUESTION_CHARS.each) &&
      questionChars + question.length + options.length <= MAX_QUESTION_CHARS.perRun;
    const asksOperator = entry.status === "needs-decision" && fits && !finding.decision?.contested;
    const answered = { ...finding, response, disputedIn: disputed ? (finding.disputedIn ?? round) : null };
    if (!asksOperator) return { ...answered, status: disputed ? "disputed" : "open" };
    questionChars += question.length + options.length;
    return { ...answered, status: "needs-decision", decision: { round, question, options, contested: false } };
  });
}

/** Whether the coder still has a question for the operator about this finding, which no reviewer has contested. */
export function awaitsDecision({ decision, disputedIn }: Finding): boolean {
  return decision !== null && !decision.contested && disputedIn !== null;
}

/** Drops the questions that the coder asked up to and including `round`, because the operator has answered them. */
export function dropAnsweredQuestions(ledger: Ledger, round: number): Ledger {
  return ledger.map((finding) =>
    finding.decision && !finding.decision.contested && finding.decision.round <= round
      ? { ...finding, decision: null }
      : finding,
  );
}
