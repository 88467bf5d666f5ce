import { reproduce } from "../checks/evidence/reproduce.js";
import { findCitationProblems } from "../checks/rules/citations.js";
import type { Reviewer } from "../engines/rules/agents.js";
import { listChangedFiles } from "../git/diff.js";
import { fence } from "../lib/text.js";
import type { RunContext } from "../run/context.js";
import { type FindingEntry, parseHandoff, UNRESOLVED } from "../run/rules/handoff/parse.js";
import {
  findReviewProblems,
  listUnansweredQuestions,
  listUnfoundedAcceptances,
  passes,
} from "../run/rules/handoff/validate.js";
import type { Try } from "../run/rules/next-try.js";
import { computeLedger, findCheckResult, getHead, type RunRecord } from "../run/rules/record.js";
import type { TurnJudgement } from "./take-turn.js";

/** Any further findings of one review count as they would without a reproduction. */
const MAX_REPRODUCTIONS = 10;

interface Review {
  run: RunRecord;
  round: number;
  reviewer: Reviewer;
  text: string;
  attempt: Try;
}

/** Accepts a reviewer's handoff with the results of its reproductions, or lists what the reviewer has to put right. */
export async function judgeReview(
  context: RunContext,
  { run, round, reviewer, text, attempt }: Review,
): Promise<TurnJudgement> {
  const { host, plan } = context;
  const { handoff, problems } = parseHandoff(text);
  // A handoff is held to what its reviewer meant. What the reproductions do must not make it invalid.
  const ledger = computeLedger(run, round, { beforeReviews: true }).map(({ reproduction: _, ...finding }) => finding);
  problems.push(...findReviewProblems(handoff, reviewer, ledger, plan.story));
  if (passes(handoff, reviewer, ledger)) {
    const [head, base] = await Promise.all([
      host.readCommitFiles(context, getHead(run, round)),
      host.readCommitFiles(context, plan.base.sha),
    ]);
    const isRunLater =
      plan.checks.some(({ name, required }) => name === "criteria" && required) &&
      findCheckResult(run, round, "proof")?.evidence !== undefined;
    problems.push(...(await findCitationProblems(handoff.criteria, head, base, isRunLater)));
  }

  const findings = await runReproductions(context, run, round, handoff.findings);
  const unfounded = listUnfoundedAcceptances(handoff, ledger, plan.story);
  // The reviewer hears of these once. If they are still there after that, the handoff counts without them.
  if (attempt.problems.length === 0) {
    problems.push(
      ...listUnansweredQuestions(handoff, reviewer, ledger),
      ...unfounded.map(
        (id) =>
          `To accept ${id}, name in rationale the criterion that asks for this change of behaviour. If none does, leave it open.`,
      ),
      ...findings.flatMap(describeFailedReproduction),
    );
  }
  if (problems.length > 0) return { kind: "invalid", problems };
  return { kind: "done", handoff: { ...handoff, findings: findings.filter(({ id }) => !unfounded.includes(id)) } };
}

async function runReproductions(
  context: RunContext,
  run: RunRecord,
  round: number,
  entries: readonly FindingEntry[],
): Promise<FindingEntry[]> {
  const { plan, repo } = context;
  const isOpen = ({ status }: FindingEntry) => UNRESOLVED.some((each) => each === (status ?? "open"));
  const isOn = plan.checks.some(({ name }) => name === "reproductions");
  const due = entries.filter((entry) => isOn && entry.reproduction && isOpen(entry)).slice(0, MAX_REPRODUCTIONS);
  const commit = getHead(run, round);
  const files = due.length > 0 ? await listChangedFiles(repo.git, plan.base.sha, commit) : [];
  const results: FindingEntry[] = [];
  for (const entry of entries) {
    const { reproduction } = entry;
    const result =
      reproduction && due.includes(entry) && (await reproduce({ context, round, commit, files }, reproduction));
    results.push(result ? { ...entry, reproduction: { ...reproduction, ...result } } : entry);
  }
  return results;
}

function describeFailedReproduction({ id, reproduction }: FindingEntry, index: number): string[] {
  if (!reproduction?.result || reproduction.result === "fails") return [];
  const what = reproduction.result === "passes" ? "passes on this commit" : "could not run";
  return [
    `${id || `Finding ${index + 1}`} did not reproduce: its reproduction ${what}, so as it stands the finding does not block. ` +
      `Correct the reproduction, or withdraw the finding. Its output ended with:\n${fence(reproduction.output ?? "")}`,
  ];
}
