import { atLeast, type Reviewer, type Severity } from "./agents.js";
import { type FindingEntry, type FindingStatus, type Handoff, UNRESOLVED } from "./handoff/parse.js";

export interface Finding {
  /** `<reviewer>/f-001`, counted for each reviewer and kept across rounds. */
  id: string;
  reviewer: string;
  raisedIn: number;
  severity: Severity;
  status: FindingStatus;
  files: string[];
  rationale: string;
  /** What the reviewer last added to its rationale. */
  followUp: string;
  deferralReason: string;
  /** The coder's latest answer. Only a reviewer changes `status`. */
  response: { round: number; text: string; disputed: boolean } | null;
}

export type Ledger = readonly Finding[];

export function qualify(reviewer: string, id: string): string {
  return id.includes("/") ? id : `${reviewer}/${id}`;
}

export function isOpen(finding: Finding): boolean {
  return UNRESOLVED.some((status) => status === finding.status);
}

export function openFindings(ledger: Ledger, reviewer?: string): Finding[] {
  return ledger.filter((finding) => isOpen(finding) && (reviewer === undefined || finding.reviewer === reviewer));
}

/** Open findings at or above their reviewer's threshold. */
export function blockingFindings(ledger: Ledger, panel: readonly Reviewer[]): Finding[] {
  return panel.flatMap(({ role, threshold }) =>
    openFindings(ledger, role).filter((finding) => atLeast(finding.severity, threshold)),
  );
}

/** Updates the reviewer's own findings and numbers its new ones. `LGTM` closes those it does not mention. */
export function applyReview(ledger: Ledger, reviewer: string, round: number, handoff: Handoff): Ledger {
  const own = new Set(ledger.filter((finding) => finding.reviewer === reviewer).map((finding) => finding.id));
  const entries = new Map(handoff.findings.map((entry) => [qualify(reviewer, entry.id), entry]));
  const updated = ledger.map((finding): Finding => {
    if (!own.has(finding.id)) return finding;
    const entry = entries.get(finding.id);
    if (entry) return amend(finding, entry);
    return handoff.status === "LGTM" && isOpen(finding) ? { ...finding, status: "accepted" } : finding;
  });
  const raised = handoff.findings
    .filter((entry) => !own.has(qualify(reviewer, entry.id)))
    .map(
      (entry, index): Finding => ({
        id: `${reviewer}/f-${String(own.size + index + 1).padStart(3, "0")}`,
        reviewer,
        raisedIn: round,
        severity: entry.severity ?? "major",
        status: entry.status ?? "open",
        files: entry.files,
        rationale: entry.rationale,
        followUp: "",
        deferralReason: entry.deferralReason,
        response: null,
      }),
    );
  return [...updated, ...raised];
}

function amend(finding: Finding, entry: FindingEntry): Finding {
  return {
    ...finding,
    severity: entry.severity ?? finding.severity,
    status: entry.status ?? finding.status,
    files: entry.files.length > 0 ? entry.files : finding.files,
    followUp: entry.rationale === finding.rationale ? "" : entry.rationale,
    deferralReason: entry.deferralReason || finding.deferralReason,
  };
}

/** Attaches the coder's answers. A bare `f-001` counts when only one open finding has that number. */
export function applyResponses(ledger: Ledger, round: number, handoff: Handoff): Ledger {
  const open = openFindings(ledger);
  const answers = new Map<string, FindingEntry>();
  for (const entry of handoff.findings) {
    const [only, another] = open.filter((finding) => finding.id === qualify(finding.reviewer, entry.id));
    if (only && !another) answers.set(only.id, entry);
  }
  return ledger.map((finding) => {
    const entry = answers.get(finding.id);
    if (!entry) return finding;
    const disputed = entry.status === "disputed" || entry.status === "needs-decision";
    return { ...finding, response: { round, text: entry.coderResponse || entry.rationale, disputed } };
  });
}
