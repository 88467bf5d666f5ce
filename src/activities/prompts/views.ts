import { readTail } from "../../adapters/host/files.js";
import type { RunDir } from "../../adapters/run-store/run-dir.js";
import { handoffFileName } from "../../adapters/run-store/run-dir.js";
import { INSIDE } from "../../adapters/sandboxes/sandbox.js";
import { OUTCOME_WORDS } from "../../domain/checks.js";
import { fairShares } from "../../domain/fair-share.js";
import { blockingFindings, type Finding } from "../../domain/ledger.js";
import type { Try } from "../../domain/run/next-try.js";
import type { Plan } from "../../domain/run/plan.js";
import { gateAt, type RunRecord } from "../../domain/run/record.js";
import { checkName } from "../../domain/run/steps.js";
import { clip, fence, printable } from "../../domain/text.js";
import { jobFiles } from "../../keeper/job.js";

// The values that the coder's and the reviewers' prompts share.

const FINDINGS_BUDGET = 120_000;
const SHARED_LOG_BYTES = 1024 * 1024;

export function turnView(plan: Plan, role: string, round: number, attempt: Try) {
  const { story, instructions } = plan;
  return {
    round,
    fresh: attempt.session === null,
    cutOff: attempt.after !== null,
    problems: attempt.problems.slice(0, 100),
    handoffFile: `${INSIDE.handoff}/${handoffFileName(round, role)}`,
    contextDir: INSIDE.context,
    base: plan.base.sha,
    title: story.title,
    story: fence(story.text, "markdown"),
    criteria: story.criteria,
    hasInstructions: instructions.length > 0,
    instructions: instructions.map(({ path, text }) => ({ path, quoted: text !== null && fence(text, "markdown") })),
    submodules: plan.submodules.join(", "),
  };
}

export function gateView(run: RunRecord, round: number) {
  const checks = gateAt(run, round).flatMap(({ check, result }) =>
    result
      ? {
          ...check,
          outcome: OUTCOME_WORDS[result.outcome],
          output: result.outcome !== "passed" && fence(result.tail.trim()),
        }
      : [],
  );
  return { hasResults: checks.length > 0, results: checks };
}

export function findingsView(plan: Plan, findings: Finding[]) {
  const blocking = new Set(blockingFindings(findings, plan.panel));
  const texts = findings.map(({ files, rationale, followUp, response }) =>
    [
      ...(files.length > 0 ? [`Where: ${files.join(", ")}`] : []),
      rationale,
      ...(followUp ? [`Reviewer's follow-up: ${followUp}`] : []),
      ...(response
        ? [`Coder's ${response.disputed ? "dispute" : "response"} in round ${response.round}: ${response.text}`]
        : []),
    ].join("\n\n"),
  );
  const shares = fairShares(
    texts.map((text) => text.length),
    FINDINGS_BUDGET,
  );
  return {
    hasFindings: findings.length > 0,
    findings: findings.map((finding, index) => ({
      id: finding.id,
      severity: finding.severity,
      status: finding.status,
      blocking: blocking.has(finding),
      text: fence(clip(texts[index] ?? "", shares[index] ?? 0)),
    })),
  };
}

/** What outlasts a compacted context: the story, and the output of the checks that did not pass. */
export async function contextFiles(dir: RunDir, run: RunRecord, round: number): Promise<Record<string, string>> {
  const { story } = run.plan;
  const criteria = story.criteria.map(({ id, text }) => `- ${id}: ${text}`).join("\n");
  const files: Record<string, string> = { "story.md": `${story.text}\n`, "criteria.md": `${criteria}\n` };
  for (const { result } of gateAt(run, round)) {
    if (!result || result.outcome === "passed") continue;
    files[`checks/${result.name}.log`] = printable(
      await readTail(jobFiles(dir.job(checkName(result))).stdout, SHARED_LOG_BYTES),
    );
  }
  return files;
}
