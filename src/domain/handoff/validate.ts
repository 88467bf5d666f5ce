import type { Reviewer } from "../agents.js";
import { applyReview, blockingFindings, type Ledger, openFindings, qualify } from "../ledger.js";
import type { Story } from "../story.js";
import type { CriterionEntry, Handoff } from "./parse.js";

/** Everything that keeps a review from being used, in words for its one correction turn. */
export function reviewProblems(
  handoff: Handoff,
  reviewer: Reviewer,
  ledger: Ledger,
  criteria: Story["criteria"],
): string[] {
  const problems = findingProblems(handoff, reviewer, ledger);
  const after = applyReview(ledger, reviewer.role, 0, handoff);
  const passes = blockingFindings(after, [reviewer]).length === 0;
  if (handoff.status === "LGTM" && !passes) {
    problems.push("The status is LGTM but a blocking finding is left open. Resolve it, or make the status FINDINGS.");
  }
  if (handoff.status && passes) {
    const deferrable = after.some((finding) => finding.reviewer === reviewer.role && finding.status === "out-of-scope");
    problems.push(...criteria.flatMap(({ id }) => criterionProblems(id, handoff.criteria, deferrable)));
  }
  return problems;
}

function findingProblems(handoff: Handoff, { role }: Reviewer, ledger: Ledger): string[] {
  const problems: string[] = [];
  const own = new Set(ledger.filter((finding) => finding.reviewer === role).map((finding) => finding.id));
  const listed = new Set<string>();
  for (const [index, entry] of handoff.findings.entries()) {
    const name = `Finding ${index + 1}`;
    const id = qualify(role, entry.id);
    if (own.has(id)) {
      if (listed.has(id)) problems.push(`${id} is listed twice. List it once.`);
      if (!entry.status) problems.push(`${id} needs a status.`);
      listed.add(id);
    } else {
      // With no findings of its own yet, a reviewer that numbers its entries can only mean new ones.
      if (entry.id && own.size > 0)
        problems.push(
          `${name} has the id "${entry.id}", which is not one of yours. Leave finding_id empty for a new finding.`,
        );
      if (!entry.severity) problems.push(`${name} needs a severity.`);
      if (!entry.rationale) problems.push(`${name} needs a rationale.`);
    }
    if (entry.status === "out-of-scope" && !entry.deferralReason)
      problems.push(`${name} is out-of-scope and needs a deferral_reason.`);
  }
  if (handoff.status === "FINDINGS") {
    if (handoff.findings.length === 0)
      problems.push('The status is FINDINGS but there is no entry under "## Findings".');
    for (const { id } of openFindings(ledger, role)) {
      if (!listed.has(id)) problems.push(`${id} is still open and is not listed. List it with its status.`);
    }
  }
  return problems;
}

function criterionProblems(id: string, map: CriterionEntry[], deferrable: boolean): string[] {
  const entries = map.filter((entry) => entry.id === id);
  if (entries.length === 0) return [`A review that blocks nothing needs an entry for ${id} under "## Criteria map".`];
  return entries.flatMap((entry) => {
    if (entry.verdict === "unmet") return [`${id} is unmet, yet no finding blocks. Raise a major finding for it.`];
    if (entry.verdict === "deferred") {
      return entry.deferredTo && deferrable
        ? []
        : [`${id} is deferred and needs deferred_to, naming an out-of-scope finding of yours.`];
    }
    return [
      ...(entry.verdict ? [] : [`${id} needs a verdict.`]),
      ...(entry.evidence ? [] : [`${id} needs evidence, starting with a path.`]),
      ...(/^(?:none\W*)?$/i.test(entry.test) ? [`${id} needs a test: "path::name", or "none: <reason>".`] : []),
    ];
  });
}
