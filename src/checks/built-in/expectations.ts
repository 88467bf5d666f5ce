import { maskSecrets } from "../../git/secret-scanner.js";
import { plural } from "../../lib/text.js";
import type { CheckInput, CheckOutput } from "../check.js";
import {
  hasTimedOut,
  listBatchTests,
  nameJobs,
  notMeasured,
  readBaseTests,
  readTestRun,
  runOnce,
} from "../evidence/test-runs.js";
import { listTestEntries, readExpectationFiles } from "../evidence/test-trees.js";
import { listBrokenTests, listNoLongerPassing, reportBrokenTests } from "../rules/evidence/expectations.js";
import { isRefactoring } from "../rules/evidence/story-kind.js";
import { toNewFindings } from "../rules/result.js";

/** Runs the base's version of the tests, fixtures and snapshots on the new code. Each test that fails is a finding. */
export async function run(input: CheckInput): Promise<CheckOutput> {
  const { context, commit, base, head } = input;
  const entries = await listTestEntries(input, { code: head, tests: base });
  // A new conftest.py or setup file can change what the old tests do, so it counts as an edit.
  if (!entries.some((entry) => "id" in entry || /conftest|setup|__mocks__|main_test/i.test(entry.path)))
    return { outcome: "n_a", note: "the change edits and deletes no test" };
  const here = await readTestRun(input);
  if ("outcome" in here) return here;

  const { check } = here;
  const tree = await context.repo.buildTree(commit, entries);
  const name = nameJobs(context, "old_tests", tree);
  const [baseTests, first] = [await readBaseTests(context, check), await runOnce(input, check, tree, { name })];
  if (!first) return notMeasured("the dependencies could not be installed with the base's tests");
  if (hasTimedOut(first))
    return notMeasured("the base's tests ran out of time on the new code", { seconds: first.seconds });

  let results = listBatchTests(context, check, first);
  let { seconds } = first;
  if (listNoLongerPassing(baseTests, results).length > 0) {
    // A test that passes in either try is flaky, and not broken.
    const second = await runOnce(input, check, tree, { name: `${name}_rerun` });
    results = [...results, ...listBatchTests(context, check, second).filter(({ status }) => status === "passed")];
    seconds += second?.seconds ?? 0;
  }
  const broken = listBrokenTests(baseTests, results, await readExpectationFiles(input));
  if (broken.length === 0) {
    const unfinished = listNoLongerPassing(baseTests, results).length;
    return unfinished > 0
      ? notMeasured(`${plural(unfinished, "test")} of the base could not be loaded on the new code`, { seconds })
      : { outcome: "passed", note: "the base's tests pass on the new code", seconds };
  }
  for (const test of broken) {
    test.old = await maskSecrets(test.old, context.secrets);
    test.new = await maskSecrets(test.new, context.secrets);
  }
  const { findings, expectations } = reportBrokenTests(broken, isRefactoring(context.plan.story));
  return {
    outcome: findings.every(({ isAdvice }) => isAdvice) ? "passed" : "failed",
    note: `the new code breaks the base's version of ${plural(broken.length, "test")}`,
    findings: toNewFindings(findings),
    evidence: { expectations },
    seconds,
  };
}
