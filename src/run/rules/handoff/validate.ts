import type { Reviewer } from "../../../engines/rules/agents.js";
import {
  applyReview,
  awaitsDecision,
  filterBlocking,
  GATE,
  isWaivable,
  type Ledger,
  openFindings,
  qualifyId,
} from "../ledger.js";
import type { Story } from "../story.js";
import type { CriterionEntry, Handoff } from "./parse.js";

/** Whether a review leaves none of its reviewer's own findings blocking. */
export function passes(handoff: Handoff, reviewer: Reviewer, ledger: Ledger): boolean {
  return !filterBlocking(applyReview(ledger, reviewer.role, 0, handoff), [reviewer]).some(
    (finding) => finding.reviewer === reviewer.role,
  );
}

/** Lists what makes a review unusable, as messages for the reviewer's one correction try. */
export function findReviewProblems(handoff: Handoff, reviewer: Reviewer, ledger: Ledger, story: Story): string[] {
  const problems = [...checkFindings(handoff, reviewer, ledger), ...checkContests(handoff, story)];
  if (!passes(handoff, reviewer, ledger)) {
    if (handoff.status === "LGTM")
      problems.push("The status is LGTM but a blocking finding is left open. Resolve it, or make the status FINDINGS.");
  } else if (handoff.status) {
    const after = applyReview(ledger, reviewer.role, 0, handoff);
    const deferrable = after.some((finding) => finding.reviewer === reviewer.role && finding.status === "out-of-scope");
    problems.push(...story.criteria.flatMap(({ id }) => checkCriterion(id, handoff.criteria, deferrable)));
  }
  return problems;
}

/**
 * Lists the coder's questions that a review neither resolves, concedes nor contests. The reviewer is asked once, and no
 * answer then counts as conceding.
 */
export function listUnansweredQuestions(handoff: Handoff, reviewer: Reviewer, ledger: Ledger): string[] {
  const answered = new Set(
    handoff.findings.flatMap((entry) => (entry.decisionVerdict ? qualifyId(reviewer.role, entry.id) : [])),
  );
  return filterBlocking(applyReview(ledger, reviewer.role, 0, handoff), [reviewer])
    .filter((finding) => finding.reviewer === reviewer.role && awaitsDecision(finding) && !answered.has(finding.id))
    .map(
      ({ id }) =>
        `The coder asks for the operator's decision on ${id}. Resolve the finding, or add decision_verdict: concede, or contest with a decision_contest.`,
    );
}

/** The ids of the changed expectations that a review accepts without pointing to a criterion that asks for them. */
export function listUnfoundedAcceptances({ findings }: Handoff, ledger: Ledger, story: Story): string[] {
  return findings
    .filter(({ id }) =>
      ledger.some((finding) => finding.id === id && finding.gate?.check === "expectations" && finding.gate.required),
    )
    .flatMap(({ id, status, rationale }) =>
      status === "accepted" && rationale && !namesCriterion(rationale, story) ? id : [],
    );
}

function namesCriterion(reason: string, story: Story): boolean {
  const ids = new Set(reason.toUpperCase().match(/\bAC-\d+\b/g));
  if (ids.size > 0) return story.criteria.some(({ id }) => ids.has(id));
  return story.criteria.length === 1 || quotesStory(reason, story);
}

function splitWords(text: string): string[] {
  return text
    .toLowerCase()
    .split(/[^\p{L}\p{N}]+/u)
    .filter(Boolean);
}

/** Whether a text has four words in a row from the story, or the whole of a shorter criterion. */
function quotesStory(text: string, story: Story): boolean {
  // The spaces at the ends make a match start and end at a word.
  const toPhrase = (words: string[]) => ` ${words.join(" ")} `;
  const words = splitWords(text);
  const criteria = story.criteria.map((criterion) => splitWords(criterion.text));
  const wholeStory = toPhrase([...splitWords(story.text), ...criteria.flat()]);
  for (let start = 0; start + 4 <= words.length; start++) {
    if (wholeStory.includes(toPhrase(words.slice(start, start + 4)))) return true;
  }
  return criteria.some((criterion) => toPhrase(words).includes(toPhrase(criterion)));
}

/** To contest the coder's question, a reviewer must quote the story. */
function checkContests({ findings }: Handoff, story: Story): string[] {
  return findings
    .filter((entry) => entry.decisionVerdict === "contest" && !quotesStory(entry.decisionContest, story))
    .map(
      ({ id }) =>
        `To contest the decision on ${id}, decision_contest must quote the criterion that already settles it.`,
    );
}

function checkFindings(handoff: Handoff, { role }: Reviewer, ledger: Ledger): string[] {
  const problems: string[] = [];
  const own = new Set(ledger.filter((finding) => finding.reviewer === role).map((finding) => finding.id));
  const listed = new Set<string>();
  for (const [index, entry] of handoff.findings.entries()) {
    const name = `Finding ${index + 1}`;
    const id = qualifyId(role, entry.id);
    if (id.startsWith(`${GATE}/`)) {
      const finding = ledger.find((other) => other.id === id);
      if (!finding) problems.push(`${name} has the id "${id}", and there is no such finding.`);
      else if (isWaivable(finding) && entry.status === "accepted" && !entry.rationale)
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

function checkCriterion(id: string, map: CriterionEntry[], deferrable: boolean): string[] {
  const entries = map.filter((entry) => entry.id === id);
  if (entries.length === 0) return [`A review that blocks nothing needs an entry for ${id} under "## Criteria map".`];
  return entries.flatMap((entry) => {
    if (entry.verdict === "unmet") return [`${id} is unmet, yet no finding blocks. Raise a major finding for it.`];
    if (entry.verdict === "deferred") {
      return entry.deferredTo && deferrable
        ? []
        : [`${id} is deferred and needs deferred_to, naming an out-of-scope finding of yours.`];
    }
    const problems: string[] = [];
    if (!entry.verdict) problems.push(`${id} needs a verdict.`);
    if (!entry.evidence) problems.push(`${id} needs evidence, starting with a path.`);
    if (/^(?:none\W*)?$/i.test(entry.test)) problems.push(`${id} needs a test: "path::name", or "none: <reason>".`);
    return problems;
  });
}
