import { redact } from "../lib/secrets.js";
import type { Found, Subject } from "./command-check.js";
import { MAX_LISTED_TESTS, worstOutcome } from "./rules/result.js";
import { mayHoldTests, testCasesIn } from "./rules/test-files.js";
import { compareTests, declaredName, findMissingTests } from "./rules/tests/compare.js";
import { isAboutTest } from "./rules/tests/story-subject.js";
import type { TestResult } from "./rules/tests/test-result.js";
import type { BatchResult } from "./run-commands.js";

/** The test check's result, set against the base's test by test. */
export async function judgeTests(
  subject: Subject,
  { runs }: BatchResult,
  base: BatchResult | undefined,
): Promise<Found> {
  const { plan, secrets } = subject.context;
  const mustPass = (test: TestResult) => plan.settings.redBase === "fix" || isAboutTest(plan.story.text, test);
  const compared = await Promise.all(
    runs.map(async (run, index) => {
      // Of code that does not compile, say, the output tells more than a list of every test would.
      const ranNone = run.outcome !== "passed" && !run.tests?.length;
      const unreached = ranNone ? [] : await keepDeclared(subject, findMissingTests(run, base?.runs[index]));
      return compareTests(run, base?.runs[index], unreached, mustPass);
    }),
  );
  const outcomes = compared.map((each) => each.outcome);
  const outcome = worstOutcome(outcomes);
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

/** Those that the commit's source still has. One that was deleted or renamed is for `integrity` and the panel. */
async function keepDeclared({ context, commit }: Subject, missing: TestResult[]): Promise<TestResult[]> {
  if (missing.length === 0) return [];
  const head = await context.host.readCommitFiles(context, commit);
  const names = [...new Set(missing.map(declaredName))].filter((name) => /^.+$/.test(name)).slice(0, MAX_LISTED_TESTS);
  // It exits 1 when nothing matches.
  const matches = await context.repo.git
    .fields(["grep", "-z", "-l", "-F", "-f", "-", commit], names.join("\n"))
    .catch(() => []);
  const declared = new Set<string>();
  for (const path of matches.map((match) => match.slice(commit.length + 1)).filter(mayHoldTests))
    for (const { name } of testCasesIn(path, (await head.text(path)) ?? "")) declared.add(name);
  return missing.filter((test) => declared.has(declaredName(test)));
}
