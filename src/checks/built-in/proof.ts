import type { CommitFiles } from "../../git/commit-files.js";
import { allSettled } from "../../lib/all-settled.js";
import { redact } from "../../lib/secrets.js";
import { clip } from "../../lib/text.js";
import { getCheckStepName } from "../../run/rules/steps.js";
import { type CheckInput, type CheckOutput, listChangedPaths } from "../check.js";
import { prepareBatch, runOnBase } from "../command-check.js";
import { readTestNames } from "../rules/test-cases.js";
import { isTestFile } from "../rules/test-files.js";
import { getDeclaredName } from "../rules/tests/compare.js";
import { indexTests, type TestResult } from "../rules/tests/test-result.js";
import { type BatchResult, runBatch } from "../run-commands.js";

/** Runs the change's tests on the base's source. Tests that pass there too say nothing about the change. */
export async function run(input: CheckInput): Promise<CheckOutput> {
  const { context, check, round, head, files } = input;
  const { plan, repo } = context;
  const touched = listChangedPaths(files).filter(isTestFile);
  const tests = touched.filter((path) => head.has(path));
  const testCheck = plan.checks.find(({ name }) => name === "test");
  if (!testCheck || tests.length === 0) return { outcome: "n_a", note: "the change adds or changes no test file" };

  const batch = await prepareBatch(input, testCheck);
  if ("outcome" in batch) return batch;
  const on = await repo.buildTree(
    plan.base.sha,
    touched.map((path) => head.entry(path) ?? { path }),
  );
  const [result, base] = await allSettled([
    runBatch(context, { ...batch, on, name: getCheckStepName({ round, name: check.name }) }),
    runOnBase(context, testCheck),
  ]);

  const found = { tests: tests.slice(0, 200), jobs: result.jobs, seconds: result.seconds };
  if (result.passed) {
    return {
      ...found,
      outcome: "failed",
      note: "the test command also passes on the base's source with the changed test files, so they prove nothing about this change",
    };
  }
  if (!result.runs.some(({ outcome }) => outcome === "failed"))
    return { ...found, outcome: "errored", note: "the tests could not be run on the base's source", tail: result.tail };
  const failing = (await findNewFailures(result, base, head, tests)).map((id) => redact(id, context.secrets));
  if (failing.length === 0) {
    // The runner may have stopped at another test, or before any.
    const note = "the test command fails on the base's source, and no test in the changed files was seen to fail";
    return { ...found, outcome: "n_a", note, tail: result.tail };
  }
  const note = `in the changed test files, these fail on the base's source: ${clip(failing.join("; "), 300)}`;
  return { ...found, outcome: "passed", note };
}

/** The tests in these files that failed, and that did not already fail on the unchanged base. */
async function findNewFailures(
  result: BatchResult,
  base: BatchResult | undefined,
  head: CommitFiles,
  files: readonly string[],
): Promise<string[]> {
  const declared = await readTestNames(head, files);
  // A runner gives a path relative to the folder that it ran in. Some give only a package or a class.
  const isInFiles = (test: TestResult) =>
    isTestFile(test.file)
      ? files.some((path) => path === test.file || path.endsWith(`/${test.file}`))
      : declared.has(getDeclaredName(test));
  const indexBatchTests = (batch: BatchResult | undefined) =>
    indexTests(batch?.runs.flatMap(({ tests = [] }) => tests) ?? []);
  const before = indexBatchTests(base);
  return [...indexBatchTests(result)].flatMap(([id, test]) =>
    test.status === "failed" && isInFiles(test) && before.get(id)?.status !== "failed" ? id : [],
  );
}
