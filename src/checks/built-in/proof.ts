import { plural } from "../../lib/text.js";
import type { CheckInput, CheckOutput } from "../check.js";
import {
  findTestCheck,
  hasTimedOut,
  listBatchTests,
  NO_TEST_RESULTS,
  nameJobs,
  notMeasured,
  readBaseTests,
  readTestRun,
  runOnce,
} from "../evidence/test-runs.js";
import { listTestEntries, readExpectationFiles } from "../evidence/test-trees.js";
import type { Check } from "../rules/checks.js";
import { isProductCode } from "../rules/evidence/changed-source.js";
import { listCalledNames, listProvingTests, needsTheChange } from "../rules/evidence/proof.js";
import type { ProvingTest } from "../rules/evidence/schema.js";
import type { BatchResult } from "../run-commands.js";

const MAX_FILES = 200;

/** Runs the change's tests on the base's code, and records what each does there. `criteria` judges by that. */
export async function run(input: CheckInput): Promise<CheckOutput> {
  const { context, base, head } = input;
  const here = await readTestRun(input);
  if ("outcome" in here) return here.note === NO_TEST_RESULTS ? judgeWholeCommand(input) : here;

  const baseTests = await readBaseTests(context, here.check);
  const entries = await listTestEntries(input, { code: base, tests: head });
  const result = entries.length > 0 ? await runOnBaseCode(input, here.check, entries) : undefined;
  if (entries.length > 0 && !result) return notMeasured("the base's dependencies could not be installed");
  const { jobs = [], seconds = 0 } = result ?? {};
  if (result && hasTimedOut(result))
    return notMeasured("the tests ran out of time on the base's code", { jobs, seconds });

  const files = await readExpectationFiles(input);
  const mixed = result ? listBatchTests(context, here.check, result) : baseTests;
  const provingTests = listProvingTests({ here: here.tests, base: baseTests, mixed }, files, await readNewNames(input));
  const tests = files.flatMap(({ path }) => (head.has(path) ? path : [])).slice(0, MAX_FILES);
  const found = { jobs, seconds, tests, evidence: { provingTests } };
  if (provingTests.length === 0) return { ...found, outcome: "n_a", note: "no test that ran is new or changed" };
  return { ...found, outcome: provingTests.some(needsTheChange) ? "passed" : "n_a", note: describe(provingTests) };
}

async function runOnBaseCode(
  input: CheckInput,
  check: Check,
  entries: Awaited<ReturnType<typeof listTestEntries>>,
): Promise<BatchResult | undefined> {
  const { plan, repo } = input.context;
  const tree = await repo.buildTree(plan.base.sha, entries);
  return runOnce(input, check, tree, { name: nameJobs(input.context, "proof", tree) });
}

/** The functions that the changed code has, and that the base's versions of those files do not mention. */
async function readNewNames({ context, base, head, files }: CheckInput): Promise<Set<string>> {
  const changed = files
    .filter(({ path }) => isProductCode(path, context.plan.settings.generatedPaths))
    .slice(0, MAX_FILES);
  const [names, oldWords] = [new Set<string>(), new Set<string>()];
  for (const { path, from } of changed) {
    for (const name of listCalledNames((await head.text(path)) ?? "")) names.add(name);
    for (const word of (await base.text(from ?? path))?.match(/\w+/g) ?? []) oldWords.add(word);
  }
  const isKeyword = (name: string) =>
    /^(?:if|for|while|switch|catch|function|async|require|\w*(?:Error|Exception))$/.test(name);
  return new Set([...names].filter((name) => !oldWords.has(name) && !isKeyword(name)));
}

function describe(tests: readonly ProvingTest[]): string {
  const count = (result: ProvingTest["onBase"]) => tests.filter(({ onBase }) => onBase === result).length;
  const counts = Object.entries({
    failing: count("fails"),
    "lacking a name that the change adds": count("missing name"),
    skipped: count("skipped"),
    passing: count("passes"),
  });
  const parts = counts.flatMap(([words, number]) => (number > 0 ? `${number} ${words}` : []));
  return `${plural(tests.length, "new or changed test")} on the base's code: ${parts.join(", ")}`;
}

/** Without each test's result, all that can be seen is whether the command as a whole notices the change. */
async function judgeWholeCommand(input: CheckInput): Promise<CheckOutput> {
  const check = findTestCheck(input.context);
  const entries = await listTestEntries(input, { code: input.base, tests: input.head });
  const result =
    check && entries.some((entry) => "id" in entry) ? await runOnBaseCode(input, check, entries) : undefined;
  if (!result) return notMeasured(NO_TEST_RESULTS);
  const whole = result.passed ? "also passes" : "does not pass";
  const note = `${NO_TEST_RESULTS}; with the changed test files, it ${whole} on the base's code`;
  return notMeasured(note, { jobs: result.jobs, seconds: result.seconds });
}
