import type { CommitFiles } from "../git/commit-files.js";
import { allSettled } from "../lib/all-settled.js";
import { redact } from "../lib/secrets.js";
import { clip } from "../lib/text.js";
import { checkName } from "../run/rules/steps.js";
import { batchFor, type Found, runOnBase, type Subject } from "./command-check.js";
import { isTestFile, testCasesIn } from "./rules/test-files.js";
import { declaredName } from "./rules/tests/compare.js";
import { indexTests, type TestResult } from "./rules/tests/test-result.js";
import { type BatchResult, runBatch } from "./run-commands.js";

/** Runs the change's tests on the base's source. Tests that pass there too say nothing about the change. */
export async function proofCheck(subject: Subject): Promise<Found> {
  const { context, round, commit, files } = subject;
  const { host, plan, repo } = context;
  const head = await host.readCommitFiles(context, commit);
  const touched = files.flatMap(({ path, from }) => (from ? [from, path] : path)).filter(isTestFile);
  const tests = touched.filter((path) => head.has(path));
  const testCheck = plan.checks.find(({ name }) => name === "test");
  if (!testCheck || tests.length === 0) return { outcome: "n_a", note: "the change adds or changes no test file" };

  const batch = await batchFor(subject, testCheck);
  if ("outcome" in batch) return batch;
  const on = await repo.treeWith(
    plan.base.sha,
    touched.map((path) => head.entry(path) ?? { path }),
  );
  const [result, base] = await allSettled([
    runBatch(context, { ...batch, on, name: checkName({ round, name: "proof" }) }),
    runOnBase(context, testCheck),
  ]);

  const found = { tests: tests.slice(0, 200), jobs: result.jobs, seconds: result.seconds };
  const outcomes = new Set(result.runs.map(({ outcome }) => outcome));
  if (outcomes.size === 1 && outcomes.has("passed")) {
    return {
      ...found,
      outcome: "failed",
      note: "the test command also passes on the base's source with the changed test files, so they prove nothing about this change",
    };
  }
  if (!outcomes.has("failed"))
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

/** The tests of these files that the runner reported as failed, and that did not fail on the base as it was. */
async function findNewFailures(
  result: BatchResult,
  base: BatchResult | undefined,
  head: CommitFiles,
  files: readonly string[],
): Promise<string[]> {
  const declared = new Set<string>();
  for (const path of files) for (const { name } of testCasesIn(path, (await head.text(path)) ?? "")) declared.add(name);
  // A runner names a file from the folder that it ran in. Some name only a package or a class.
  const isInFiles = (test: TestResult) =>
    isTestFile(test.file)
      ? files.some((path) => path === test.file || path.endsWith(`/${test.file}`))
      : declared.has(declaredName(test));
  const indexBatchTests = (batch: BatchResult | undefined) =>
    indexTests(batch?.runs.flatMap(({ tests = [] }) => tests) ?? []);
  const before = indexBatchTests(base);
  return [...indexBatchTests(result)].flatMap(([id, test]) =>
    test.status === "failed" && isInFiles(test) && before.get(id)?.status !== "failed" ? id : [],
  );
}
