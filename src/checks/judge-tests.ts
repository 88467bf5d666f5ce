import { redact } from "../lib/secrets.js";
import type { CheckInput, CheckOutput } from "./check.js";
import { MAX_LISTED_TESTS, pickWorstOutcome } from "./rules/result.js";
import { mayHoldTests, readTestNames } from "./rules/test-cases.js";
import { compareTests, findMissingTests, getDeclaredName } from "./rules/tests/compare.js";
import { isAboutTest } from "./rules/tests/story-subject.js";
import type { TestResult } from "./rules/tests/test-result.js";
import type { BatchResult } from "./run-commands.js";

/** Compares a run of the tests with the base commit's, test by test. */
export async function judgeTests(
  input: CheckInput,
  { runs }: BatchResult,
  base: BatchResult | undefined,
): Promise<CheckOutput> {
  const { plan, secrets } = input.context;
  const mustPass = (test: TestResult) => plan.settings.redBase === "fix" || isAboutTest(plan.story.text, test);
  const compared = await Promise.all(
    runs.map(async (run, index) => {
      // If no test ran, as when the code does not compile, the output says more than a list of every test would.
      const ranNone = run.outcome !== "passed" && !run.tests?.length;
      const unreached = ranNone ? [] : await keepDeclared(input, findMissingTests(run, base?.runs[index]));
      return compareTests(run, base?.runs[index], unreached, mustPass);
    }),
  );
  const outcomes = compared.map((each) => each.outcome);
  const outcome = pickWorstOutcome(outcomes);
  const result = { outcome, exitCode: runs[outcomes.indexOf(outcome)]?.exitCode ?? null };
  const isRedOnBase = (index: number) => outcomes[index] !== "failed" || base?.runs[index]?.outcome === "failed";
  if (![...runs, ...(base?.runs ?? [])].some(({ tests }) => tests))
    return { ...result, failsOnBase: outcome === "failed" && runs.every((_, index) => isRedOnBase(index)) };
  const list = (ids: string[]) => ids.slice(0, MAX_LISTED_TESTS).map((id) => redact(id, secrets));
  return {
    ...result,
    testResults: {
      passed: runs.flatMap(({ tests = [] }) => tests).filter(({ status }) => status === "passed").length,
      failing: list(compared.flatMap(({ failing }) => failing)),
      unreached: list(compared.flatMap(({ unreached }) => unreached)),
      excused: list(compared.flatMap(({ excused }) => excused)),
      flaky: list(runs.flatMap(({ flaky = [] }) => flaky)),
    },
  };
}

/** Keeps the missing tests that are still in the source. The `integrity` check reports those that were deleted. */
async function keepDeclared({ context, commit, head }: CheckInput, missing: TestResult[]): Promise<TestResult[]> {
  if (missing.length === 0) return [];
  const names = [...new Set(missing.map(getDeclaredName))]
    .filter((name) => /^.+$/.test(name))
    .slice(0, MAX_LISTED_TESTS);
  // git grep exits 1 when nothing matches.
  const matches = await context.repo.git
    .fields(["grep", "-z", "-l", "-F", "-f", "-", commit], names.join("\n"))
    .catch(() => []);
  const paths = matches.map((match) => match.slice(commit.length + 1)).filter(mayHoldTests);
  const declared = await readTestNames(head, paths);
  return missing.filter((test) => declared.has(getDeclaredName(test)));
}
