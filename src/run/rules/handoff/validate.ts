import type { Reviewer } from "../../../engines/rules/agents.js";
import {
  applyReview,
  awaitsDecision,
  blockingFindings,
  GATE,
  isIntegrity,
  type Ledger,
  openFindings,
  qualify,
} from "../ledger.js";
import type { Story } from "../story.js";
import type { CriterionEntry, Handoff } from "./parse.js";

/** Whether a review leaves none of its reviewer's own findings blocking. */
export function passes(handoff: Handoff, reviewer: Reviewer, ledger: Ledger): boolean {
  return !blockingFindings(applyReview(ledger, reviewer.role, 0, handoff), [reviewer]).some(
    (finding) => finding.reviewer === reviewer.role,
  );
}

/** Everything in a review itself that keeps it from being used, in words for its one correction turn. */
export function reviewProblems(handoff: Handoff, reviewer: Reviewer, ledger: Ledger, story: Story): string[] {
  const problems = [...findingProblems(handoff, reviewer, ledger), ...contestProblems(handoff, story)];
  if (!passes(handoff, reviewer, ledger)) {
    if (handoff.status === "LGTM")
      problems.push("The status is LGTM but a blocking finding is left open. Resolve it, or make the status FINDINGS.");
  } else if (handoff.status) {
    const after = applyReview(ledger, reviewer.role, 0, handoff);
    const deferrable = after.some((finding) => finding.reviewer === reviewer.role && finding.status === "out-of-scope");
    problems.push(...story.criteria.flatMap(({ id }) => criterionProblems(id, handoff.criteria, deferrable)));
  }
  return problems;
}

/** The coder's questions that a review neither resolves nor takes a side on. It is asked once; silence then concedes. */
export function unansweredQuestions(handoff: Handoff, reviewer: Reviewer, ledger: Ledger): string[] {
  const answered = new Set(
    handoff.findings.flatMap((entry) => (entry.decisionVerdict ? qualify(reviewer.role, entry.id) : [])),
  );
  return blockingFindings(applyReview(ledger, reviewer.role, 0, handoff), [reviewer])
    .filter((finding) => finding.reviewer === reviewer.role && awaitsDecision(finding) && !answered.has(finding.id))
    .map(
      ({ id }) =>
        `The coder asks for the operator's decision on ${id}. Resolve the finding, or add decision_verdict: concede, or contest with a decision_contest.`,
    );
}

/** A contest has to rest on the story: it quotes four words in a row of it, or a whole shorter criterion. */
function contestProblems({ findings }: Handoff, story: Story): string[] {
  const words = (text: string) =>
    text
      .toLowerCase()
      .split(/[^\p{L}\p{N}]+/u)
      .filter(Boolean);
  const spaced = (text: string) => ` ${words(text).join(" ")} `;
  return findings.flatMap(({ id, decisionVerdict, decisionContest }) => {
    if (decisionVerdict !== "contest") return [];
    const [said, whole] = [
      words(decisionContest),
      spaced([story.text, ...story.criteria.map(({ text }) => text)].join(" ")),
    ];
    const quotes =
      said.some((_, at) => at + 4 <= said.length && whole.includes(` ${said.slice(at, at + 4).join(" ")} `)) ||
      story.criteria.some(({ text }) => spaced(decisionContest).includes(spaced(text)));
    return quotes
      ? []
      : `To contest the decision on ${id}, decision_contest must quote the criterion that already settles it.`;
  });
}

function findingProblems(handoff: Handoff, { role }: Reviewer, ledger: Ledger): string[] {
  const problems: string[] = [];
  const own = new Set(ledger.filter((finding) => finding.reviewer === role).map((finding) => finding.id));
  const listed = new Set<string>();
  for (const [index, entry] of handoff.findings.entries()) {
    const name = `Finding ${index + 1}`;
    const id = qualify(role, entry.id);
    if (id.startsWith(`${GATE}/`)) {
      const finding = ledger.find((other) => other.id === id);
      if (!finding) problems.push(`${name} has the id "${id}", and there is no such finding.`);
      else if (isIntegrity(finding) && entry.status === "accepted" && !entry.rationale)
        problems.push(`To accept ${id}, give the reason in rationale.`);
      continue;
    }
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
