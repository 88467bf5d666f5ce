import { withAddendum } from "../../brief-review/rules/brief.js";
import { describeCommand } from "../../checks/rules/checks.js";
import { parseCitedTests } from "../../checks/rules/citations.js";
import { describeResult, listTests } from "../../checks/rules/result.js";
import { NOT_IN_PROJECT } from "../../checks/rules/settle-checks.js";
import { isWaivableCheck } from "../../config/rules/check-names.js";
import { getAnsweringModel } from "../../engines/rules/agents.js";
import { MARKER } from "../../forges/rules/discussion.js";
import { divideFairly } from "../../lib/fair-share.js";
import { clip, formatCost, plural, toOneLine } from "../../lib/text.js";
import type { DevelopStatus } from "../../run/rules/endings.js";
import type { CriterionEntry } from "../../run/rules/handoff/parse.js";
import { digestStory } from "../../run/rules/identity.js";
import { getBehaviour } from "../../run/rules/kinds/index.js";
import { type Finding, isOpen, isWaivable } from "../../run/rules/ledger.js";
import type { Plan } from "../../run/rules/plan.js";
import {
  computeCost,
  computeLedger,
  findHandoff,
  findLastTurnRound,
  getGate,
  getHead,
  getLastGateRound,
  getLastRound,
  listIgnoredFiles,
  listTurns,
  type RunRecord,
} from "../../run/rules/record.js";
import type { Story } from "../../run/rules/story.js";
import { escapeLine, quoteBlock } from "./inert.js";

/** GitHub's limit, which is applied on every forge. */
export const MAX_BODY = 65_536;
const MAX_TITLE = 90;
const MAX_TEMPLATE = 20_000;
const FENCE_ROOM = 100;

/** Our own Markdown, or untrusted text that goes in a code fence. */
type Part = string | { quote: string };

export function buildPrTitle({ story, branch }: Plan): string {
  return escapeLine(story.title, MAX_TITLE) || branch;
}

export function buildCommitMessage(
  plan: Pick<Plan, "story" | "settings" | "runId" | "taskId">,
  round: number,
  suffix?: string,
): string {
  const values: Record<string, string> = {
    round: String(round),
    title: suffix ?? escapeLine(plan.story.title, MAX_TITLE),
    run_id: plan.runId,
    task_id: plan.taskId,
  };
  const filled = plan.settings.commitMessage.replace(/\{(\w+)\}/g, (_, key: string) => values[key] ?? "");
  return suffix && !plan.settings.commitMessage.includes("{title}") ? filled.replace(/$/m, ` (${suffix})`) : filled;
}

/** The body's first line. A host that has lost its run directory recognises its own PR by it. */
export function buildPrMarker(story: Story, status: DevelopStatus): string {
  return `${MARKER}story=${digestStory(story)} status=${status} -->`;
}

/** The body for a PR that was open already. A person's text stays on top, and ours is cut if both do not fit. */
export function mergeBodies(existing: string, ours: string): string {
  const theirs = (existing.split(MARKER)[0] ?? "").trim();
  if (!theirs) return ours;
  return clip(`${theirs}\n\n${ours}`, Math.max(MAX_BODY, theirs.length));
}

export function buildPrBody(run: RunRecord, status: DevelopStatus): string {
  const { plan } = run;
  const { relatedIssue } = getBehaviour(plan);
  const parts: Part[] = [
    buildPrMarker(plan.story, status),
    renderHeadline(run, status),
    ...(plan.issue === null ? [] : [`Closes #${plan.issue}`]),
    ...(relatedIssue === null ? [] : [`For #${relatedIssue}`]),
    "## Story",
    { quote: withAddendum(plan.story.description || plan.story.title, plan.addendum) },
    "## Acceptance criteria",
    { quote: renderCriteria(run) },
    ...buildReviewParts(run),
    ...buildFindingParts(run),
    ...buildCheckParts(run),
    ...buildIgnoredParts(run),
    // The template goes last, so that an unclosed comment or code fence in it cannot hide our text.
    ...(plan.prTemplate ? ["---", clip(plan.prTemplate.trim(), MAX_TEMPLATE)] : []),
  ];
  const ours = parts.reduce((sum, part) => sum + 2 + (typeof part === "string" ? part.length : FENCE_ROOM), 0);
  const needs = parts.map((part) => (typeof part === "string" ? 0 : Math.ceil(part.quote.length * 1.1)));
  const shares = divideFairly(needs, Math.max(0, MAX_BODY - ours));
  return parts
    .map((part, index) => (typeof part === "string" ? part : quoteBlock(part.quote, (shares[index] ?? 0) + FENCE_ROOM)))
    .join("\n\n");
}

function renderHeadline(run: RunRecord, status: DevelopStatus): string {
  const { settings, runId } = run.plan;
  const rounds = plural(getLastRound(run), "round");
  const verdict =
    status === "approved"
      ? `**Approved** after ${rounds}`
      : `**Not approved.** The run stopped as \`${status}\` after ${rounds}`;
  return `${verdict}, at commit ${getHead(run).slice(0, 12)}. Cost: ${formatCost(computeCost(run))}. Profile: \`${settings.profile}\`. story-develop run \`${runId}\`.`;
}

function findLatestReview(run: RunRecord, role: string) {
  const round = findLastTurnRound(run, role);
  return { round, handoff: findHandoff(run, role, round) };
}

/** Each criterion with its reviewers' evidence, and what running its test on the base's source showed. */
function renderCriteria(run: RunRecord): string {
  const maps = run.plan.panel.map(({ role }) => ({
    role,
    entries: findLatestReview(run, role).handoff?.criteria ?? [],
  }));
  const proof = getGate(run, getLastGateRound(run)).find(({ check }) => check.name === "proof")?.result;
  function describeEvidence({ test }: CriterionEntry): string {
    const cited = parseCitedTests(test);
    if (cited.length === 0) return "no test";
    if (!proof) return "not run on the base";
    return cited.some(({ path }) => proof.tests.includes(path))
      ? `not judged by itself; ${proof.note}`
      : "an existing test, which this change does not touch";
  }
  const renderEntry = (role: string, entry: CriterionEntry) => [
    `    ${role}: ${entry.verdict ?? "no verdict"}${entry.deferredTo && ` to ${clip(toOneLine(entry.deferredTo), 100)}`}`,
    `      evidence: ${clip(toOneLine(entry.evidence), 300)}`,
    `      test: ${clip(toOneLine(entry.test), 300)}`,
    `      proof: ${describeEvidence(entry)}`,
  ];
  return run.plan.story.criteria
    .flatMap(({ id, text }) => [
      `${id}: ${text}`,
      ...maps.flatMap(({ role, entries }) =>
        entries.filter((entry) => entry.id === id).flatMap((entry) => renderEntry(role, entry)),
      ),
    ])
    .join("\n");
}

function buildReviewParts(run: RunRecord): Part[] {
  if (run.plan.panel.length === 0) return ["## Review", "No reviewer ran: the checks alone judged this change."];
  return [
    "## Review",
    ...run.plan.panel.flatMap((reviewer): Part[] => {
      // A fallback agent may have done the review.
      const agent = listTurns(run, reviewer.role).findLast(({ outcome }) => outcome.kind === "done") ?? reviewer;
      const { role, tool } = agent;
      const { round, handoff } = findLatestReview(run, role);
      const verdict = handoff ? `${handoff.status} in round ${round}` : "did not review";
      return [
        `**${role}** (${tool}, \`${escapeLine(getAnsweringModel(agent), 80)}\`): ${verdict}`,
        ...(handoff?.summary ? [{ quote: handoff.summary }] : []),
      ];
    }),
  ];
}

function buildFindingParts(run: RunRecord): Part[] {
  const ledger = computeLedger(run);
  const describe = (finding: Finding) =>
    [
      `${finding.id} [${finding.severity}, ${finding.status}] ${finding.files.join(", ")}`.trim(),
      `    ${clip(toOneLine(finding.rationale), 600)}`,
      ...(isWaivable(finding) && finding.followUp ? [`    ${clip(toOneLine(finding.followUp), 600)}`] : []),
      ...(finding.deferralReason ? [`    deferred: ${clip(toOneLine(finding.deferralReason), 300)}`] : []),
      ...(finding.response?.text ? [`    coder: ${clip(toOneLine(finding.response.text), 300)}`] : []),
    ].join("\n");
  const group = (heading: string, findings: Finding[]): Part[] =>
    findings.length === 0 ? [] : [`### ${heading} (${findings.length})`, { quote: findings.map(describe).join("\n") }];
  return [
    ...group("Open findings", ledger.filter(isOpen)),
    ...group(
      "Resolved findings",
      ledger.filter((finding) => !isOpen(finding) && (!finding.gate || finding.status === "accepted")),
    ),
  ];
}

function buildIgnoredParts(run: RunRecord): Part[] {
  const ignored = listIgnoredFiles(run);
  if (ignored.length === 0) return [];
  const lead = "The coder's tree had these source files, and `.gitignore` keeps them out of this branch.";
  return ["## Files that are not in this PR", lead, { quote: ignored.join("\n") }];
}

function buildCheckParts(run: RunRecord): Part[] {
  const gate = getGate(run, getLastGateRound(run));
  const skipped = run.plan.skippedChecks;
  if (gate.length + skipped.length === 0) return ["## Checks", "No check ran."];
  const checked = getHead(run, getLastGateRound(run) || Infinity);
  const integrityFindings = computeLedger(run).filter(isWaivable);
  const accepted = integrityFindings.some(({ status }) => status === "accepted") && !integrityFindings.some(isOpen);
  const rows = gate.map(({ check, result }) => {
    const note = isWaivableCheck(check.name) && accepted ? "; a reviewer accepted that" : "";
    const outcome = result ? describeResult(result) + note : "not run";
    return `| ${check.name} | ${check.required ? "required" : "informational"} | ${outcome} |`;
  });
  const details = [
    ...gate.flatMap(({ check }) => check.commands.map((command) => `${check.name}: ${describeCommand(command)}`)),
    ...skipped.filter(({ reason }) => reason !== NOT_IN_PROJECT).map(({ name, reason }) => `${name}: ${reason}`),
  ];
  return [
    "## Checks",
    ...(checked === getHead(run)
      ? []
      : [`**The last commit has not been checked.** These results are for ${checked.slice(0, 12)}.`]),
    [
      "| Check | State | Result |",
      "|---|---|---|",
      ...rows,
      ...skipped.map(
        ({ name, reason }) => `| ${name} | | ${reason === NOT_IN_PROJECT ? reason : "not run, for the reason below"} |`,
      ),
    ].join("\n"),
    { quote: details.join("\n") || "No command was run." },
    ...gate
      .flatMap(({ result }) => listTests(result?.testResults))
      .flatMap(({ meaning, tests }) => [`### Tests ${meaning} (${tests.length})`, { quote: tests.join("\n") }]),
  ];
}
