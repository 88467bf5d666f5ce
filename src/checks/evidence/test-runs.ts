import { z } from "zod";
import { readJsonIfWhole } from "../../host/files.js";
import { digest } from "../../lib/digest.js";
import { redact } from "../../lib/secrets.js";
import type { RunContext } from "../../run/context.js";
import { getImage } from "../../run/rules/plan.js";
import { findCheckResult, findWithheldReason } from "../../run/rules/record.js";
import { getJobFiles } from "../../supervisor/job-files.js";
import type { CheckInput, CheckOutput } from "../check.js";
import { prepareBatch, runOnBase } from "../command-check.js";
import { type Check, isGreen } from "../rules/checks.js";
import type { IdentifiedTest } from "../rules/evidence/match-tests.js";
import { indexTests, type TestResult, testResultSchema } from "../rules/tests/test-result.js";
import { type Batch, type BatchResult, runBatch } from "../run-commands.js";

// The runs of the test check's commands that the evidence checks share.

/** The test check's result in this round. */
export interface TestRun {
  check: Check;
  tests: IdentifiedTest[];
  seconds: number;
  /** The folders of the commands that do not report each test. */
  unreported: string[];
}

export const NO_TEST_RESULTS = "the test command does not report each test's result";

export function notMeasured(reason: string, more: Partial<CheckOutput> = {}): CheckOutput {
  return { ...more, outcome: "not_measured", note: reason };
}

export function findTestCheck({ plan }: RunContext): Check | undefined {
  return plan.checks.find(({ name }) => name === "test");
}

/** Each test's result on the round's commit, or why there is nothing to build on. */
export async function readTestRun(input: CheckInput): Promise<TestRun | CheckOutput> {
  const { context, run, round } = input;
  const [check, result] = [findTestCheck(context), findCheckResult(run, round, "test")];
  if (!check || !result || !isGreen(result.outcome)) return notMeasured("the tests do not pass");
  // The evidence quotes changed lines, and is posted.
  if (findWithheldReason(run) || findCheckResult(run, round, "secrets")?.outcome === "failed")
    return notMeasured("the change adds a credential");
  if (!result.testResults) return notMeasured(NO_TEST_RESULTS);

  const flaky = new Set(result.testResults.flaky);
  const runs: (TestResult[] | undefined)[] = [];
  for (const [index, job] of result.jobs.entries()) {
    const tests = await readJobTests(input, { ...check, commands: check.commands.slice(index, index + 1) }, job);
    runs.push(
      tests && [...indexTests(tests)].map(([id, test]) => (flaky.has(id) ? { ...test, status: "passed" } : test)),
    );
  }
  return {
    check,
    tests: runs.flatMap((tests, command) => identifyTests(context, check, command, tests)),
    seconds: (findCheckResult(run, result.reusedFrom ?? round, "test") ?? result).seconds / (result.reruns + 1),
    unreported: check.commands.flatMap(({ dir }, index) => (runs[index] ? [] : dir)),
  };
}

/** A run that has moved to another host has its steps and not their jobs, so there the job runs again. */
async function readJobTests(input: CheckInput, check: Check, job: string): Promise<TestResult[] | undefined> {
  const stored = await readJsonIfWhole(
    getJobFiles(input.context.dir.job(job)).testResults,
    z.array(testResultSchema).nullable(),
  );
  if (stored !== undefined) return stored ?? undefined;
  return (await runOnce(input, check, input.commit, { name: job }))?.runs[0]?.tests;
}

export function identifyTests(
  { secrets }: RunContext,
  check: Check,
  command: number,
  tests: readonly TestResult[] = [],
): IdentifiedTest[] {
  const dir = check.commands[command]?.dir;
  return [...indexTests(tests)].map(([id, test]) => ({
    ...test,
    command,
    id: redact(dir ? `${dir}: ${id}` : id, secrets),
  }));
}

export function listBatchTests(context: RunContext, check: Check, batch: BatchResult | undefined): IdentifiedTest[] {
  return (batch?.runs ?? []).flatMap(({ tests }, command) => identifyTests(context, check, command, tests));
}

export async function readBaseTests(context: RunContext, check: Check): Promise<IdentifiedTest[]> {
  return listBatchTests(context, check, await runOnBase(context, check));
}

/** A name for jobs on these files, so that a later round or another check finds their results. */
export function nameJobs({ plan }: RunContext, purpose: string, ...inputs: unknown[]): string {
  return `${purpose}_${digest([getImage(plan), plan.settings.networkAllow, ...inputs], 12)}`;
}

/**
 * Runs a check's commands on a commit or a tree, unless jobs of this name have run. Undefined if the dependencies do
 * not install.
 */
export async function runOnce(
  input: Pick<CheckInput, "context" | "round" | "files">,
  check: Check,
  on: string,
  options: Partial<Batch> & Pick<Batch, "name">,
): Promise<BatchResult | undefined> {
  const { host, dir } = input.context;
  return host.locks.hold(dir.job(options.name), async () => {
    const batch = await prepareBatch({ ...input, commit: on }, check);
    return "outcome" in batch ? undefined : runBatch(input.context, { ...batch, ...options });
  });
}

export function hasTimedOut({ runs }: BatchResult): boolean {
  return runs.some(({ outcome }) => outcome === "timed_out");
}
