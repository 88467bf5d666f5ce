import { withAddendum } from "../../brief-review/rules/brief.js";
import { isGreen } from "../../checks/rules/checks.js";
import { describeResult, listTests } from "../../checks/rules/result.js";
import { isEvidenceCheck } from "../../config/rules/check-names.js";
import { readTail } from "../../host/files.js";
import { divideFairly } from "../../lib/fair-share.js";
import { INSIDE } from "../../lib/sandbox-paths.js";
import { redact } from "../../lib/secrets.js";
import { clip, fence, printable } from "../../lib/text.js";
import { listGivenLessons } from "../../memory/rules/given.js";
import { formatLesson } from "../../memory/rules/select.js";
import type { RunContext } from "../../run/context.js";
import { describeSurvivor } from "../../run/rules/evidence-text.js";
import { findUnreadGuidance, type Guidance, listGuidance } from "../../run/rules/guidance.js";
import { findAssignment } from "../../run/rules/kinds/lab.js";
import { type Finding, filterBlocking } from "../../run/rules/ledger.js";
import type { Try } from "../../run/rules/next-try.js";
import { listRegeneratedPaths, type Plan } from "../../run/rules/plan.js";
import {
  findCheckResult,
  findLastTurnRound,
  getGate,
  listIgnoredFiles,
  type RunRecord,
} from "../../run/rules/record.js";
import { describeReproduction } from "../../run/rules/reproductions.js";
import type { StepOf } from "../../run/rules/steps.js";
import { getHandoffFileName } from "../../run/store/run-dir.js";
import { getJobFiles } from "../../supervisor/job-files.js";

// The values that the coder's and the reviewers' prompts share.

const FINDINGS_BUDGET = 120_000;
const SHARED_LOG_BYTES = 1024 * 1024;

export function buildTurnView(run: RunRecord, role: string, round: number, attempt: Try) {
  const { plan } = run;
  const { story, instructions } = plan;
  const lab = findAssignment(plan);
  const hasCheck = (wanted: string) => plan.checks.some(({ name }) => name === wanted);
  const guidance = (attempt.session ? findUnreadGuidance(run, role) : listGuidance(run)).map(buildGuidanceView);
  const lessons = listGivenLessons(run, attempt.session ? findLastTurnRound(run, role, round) : 0);
  return {
    round,
    lessons: lessons.length > 0 && fence(lessons.map(formatLesson).join("\n")),
    hasGuidance: guidance.length > 0,
    guidance,
    fresh: attempt.session === null,
    cutOff: attempt.after !== null,
    problems: attempt.problems.slice(0, 100),
    handoffFile: `${INSIDE.handoff}/${getHandoffFileName(round, role)}`,
    contextDir: INSIDE.context,
    base: plan.base.sha,
    title: story.title,
    story: fence(withAddendum(story.text, plan.addendum), "markdown"),
    criteria: story.criteria,
    epic: plan.epic?.readme && { readme: fence(plan.epic.readme, "markdown") },
    ancestors: (plan.stack?.ancestors ?? []).map(({ title, summary, files }) =>
      fence([`# ${title}`, summary, `Files: ${files.join(", ")}`].join("\n\n"), "markdown"),
    ),
    lab: lab && {
      ...lab,
      thread: lab.thread.map(({ by, body }) => ({ by, body: fence(body, "markdown") })),
    },
    hasInstructions: instructions.length > 0,
    instructions: instructions.map(({ path, text }) => ({ path, quoted: text !== null && fence(text, "markdown") })),
    scope: plan.settings.reviewScope && fence(plan.settings.reviewScope, "markdown"),
    measuresTests: hasCheck("criteria"),
    runsReproductions: hasCheck("reproductions"),
    generated: listRegeneratedPaths(plan).join(", "),
    submodules: plan.submodules.join(", "),
  };
}

function buildGuidanceView({ kind, text, round }: Guidance): { heading: string; text: string } {
  const heading = kind === "answer" ? `Their answer when the run stopped in round ${round}:` : "Their guidance:";
  return { heading, text: fence(text) };
}

const hasOutput = ({ outcome, tail }: StepOf<"check">) => !isGreen(outcome) && tail.trim() !== "";

export function buildGateView(run: RunRecord, round: number) {
  const checks = getGate(run, round).flatMap(({ check, result }) => {
    // New tests that also pass on the base's code prove nothing, and the agents have to know that.
    const hasNothingToSay = result?.outcome === "n_a" && !result.evidence?.provingTests?.length;
    if (!result || (isEvidenceCheck(check.name) && hasNothingToSay)) return [];
    return {
      ...check,
      outcome: describeResult(result),
      testLists: listTests(result.testResults).map(({ meaning, tests }) => ({
        meaning,
        tests: fence(clip(tests.join("\n"), 8000)),
      })),
      output: hasOutput(result) && fence(result.tail.trim()),
    };
  });
  const ignored = listIgnoredFiles(run);
  const survivors = findCheckResult(run, round, "mutation")?.evidence?.mutation?.survivors ?? [];
  return {
    survivors: survivors.length > 0 && fence(survivors.map(describeSurvivor).join("\n")),
    hasResults: checks.length > 0,
    results: checks,
    ignoredFiles: ignored.length > 0 && fence(ignored.join("\n")),
  };
}

function describeFinding({ files, rationale, followUp, response, decision, reproduction }: Finding): string {
  const paragraphs: string[] = [];
  if (files.length > 0) paragraphs.push(`Where: ${files.join(", ")}`);
  paragraphs.push(rationale);
  if (reproduction) {
    const { command, testFile, testCode, output } = reproduction;
    if (testCode) paragraphs.push(`Reproduction, written to ${testFile}:\n${testCode}`);
    if (command) paragraphs.push(`Reproduction command: ${command}`);
    paragraphs.push(`${describeReproduction(reproduction)} Its output ended with:\n${output}`);
  }
  if (followUp) paragraphs.push(`Reviewer's follow-up: ${followUp}`);
  if (response) {
    const kind = response.disputed ? "dispute" : "response";
    paragraphs.push(`Coder's ${kind} in round ${response.round}: ${response.text}`);
  }
  if (decision)
    paragraphs.push(`Coder's question for the operator: ${decision.question}\nOptions: ${decision.options}`);
  return paragraphs.join("\n\n");
}

export function buildFindingsView(plan: Plan, findings: Finding[]) {
  const blocking = new Set(filterBlocking(findings, plan.panel));
  const texts = findings.map(describeFinding);
  const shares = divideFairly(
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

/**
 * Files that an agent can read again after its context is compacted: the story, the operator's guidance, and the output
 * of the checks that did not pass.
 */
export async function readContextFiles(
  { dir, secrets }: RunContext,
  run: RunRecord,
  round: number,
): Promise<Record<string, string>> {
  const { story } = run.plan;
  const criteria = story.criteria.map(({ id, text }) => `- ${id}: ${text}`).join("\n");
  const files: Record<string, string> = {
    "story.md": `${withAddendum(story.text, run.plan.addendum)}\n`,
    "criteria.md": `${criteria}\n`,
  };
  if (run.plan.epic?.readme) files["epic.md"] = `${run.plan.epic.readme}\n`;
  const thread = findAssignment(run.plan)?.thread ?? [];
  if (thread.length > 0)
    files["thread.md"] = thread.map(({ by, body }) => `${by} wrote:\n\n${fence(body, "markdown")}\n`).join("\n");
  const guidance = listGuidance(run).map(buildGuidanceView);
  if (guidance.length > 0)
    files["operator.md"] = guidance.map(({ heading, text }) => `${heading}\n\n${text}\n`).join("\n");
  for (const { result } of getGate(run, round)) {
    if (!result || !hasOutput(result)) continue;
    const logs = await Promise.all(
      result.jobs.map((job) =>
        readTail(getJobFiles(dir.job(job)).stdout, Math.floor(SHARED_LOG_BYTES / result.jobs.length)),
      ),
    );
    files[`checks/${result.name}.log`] = redact(printable(logs.join("\n")), secrets);
  }
  return files;
}
