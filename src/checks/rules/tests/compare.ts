import { plural } from "../../../lib/text.js";
import type { CheckOutcome } from "../checks.js";
import { type CommandRun, OUTCOME_WORDS, pickWorstOutcome } from "../result.js";
import { indexTests, type TestResult } from "./test-result.js";

const count = (tests: readonly TestResult[] = [], wanted: TestResult["status"]) =>
  tests.filter(({ status }) => status === wanted).length;

/**
 * Combines two tries of one command. A test has failed only if neither try passed it, and is flaky if one passed it and
 * the other failed it. A command that passed once has passed.
 */
export function combineTries<Run extends CommandRun>(earlier: Run, later: Run): Run {
  const isEarlierBetter =
    later.outcome !== "passed" &&
    (earlier.outcome === "passed" || count(earlier.tests, "passed") > count(later.tests, "passed"));
  const best = isEarlierBetter ? earlier : later;
  const other = indexTests((isEarlierBetter ? later : earlier).tests ?? []);
  const flaky = new Set(earlier.flaky);
  const tests = [...indexTests(best.tests ?? [])].map(([id, test]): TestResult => {
    const statuses = [test.status, other.get(id)?.status];
    if (!statuses.includes("passed") || !statuses.includes("failed")) return test;
    flaky.add(id);
    return { ...test, status: "passed" };
  });
  const onlyFlaked =
    best.outcome === "failed" && !best.incomplete && count(best.tests, "failed") > 0 && count(tests, "failed") === 0;
  return { ...best, tests: best.tests && tests, flaky: [...flaky], outcome: onlyFlaked ? "passed" : best.outcome };
}

/** A test's name as its source has it: without Rust's modules, or the brackets that JUnit adds. */
export function getDeclaredName({ name }: TestResult): string {
  return name.replace(/^(?:\w+::)+|(?<=^\w+)\(\)$/g, "");
}

/** The tests that passed on the base, and that this run does not report under any file or group. */
export function findMissingTests(run: CommandRun, base: CommandRun | undefined): TestResult[] {
  // A runner that bails out lists the rest as skipped.
  const seen = (run.tests ?? []).filter(({ status }) => status !== "skipped" || run.outcome === "passed");
  const names = new Set(seen.map(getDeclaredName));
  return (base?.tests ?? []).filter((test) => test.status === "passed" && !names.has(getDeclaredName(test)));
}

/** Describes a check's result on the base commit in one phrase. */
export function describeBaseRun(runs: readonly CommandRun[]): string {
  const tests = runs.flatMap((run) => run.tests ?? []);
  const findings = runs.flatMap((run) => run.findings);
  const outcome = pickWorstOutcome(runs.map((run) => run.outcome));
  if (outcome === "failed" && count(tests, "failed") > 0)
    return `has ${plural(count(tests, "failed"), "failing test")}, of ${tests.length}`;
  if (findings.length > 0) return `has ${plural(findings.length, "finding")}`;
  const words = OUTCOME_WORDS[outcome];
  return outcome === "passed" && tests.length > 0 ? `${words}, ${plural(count(tests, "passed"), "test")}` : words;
}

interface TestComparison {
  outcome: CheckOutcome;
  failing: string[];
  excused: string[];
  unreached: string[];
}

/**
 * Compares one command's run with the base's. `unreached` are the missing tests that are still in the source. A failure
 * is excused only if it has failing tests, the base fails each of them too, and the run was complete.
 */
export function compareTests(
  run: CommandRun,
  base: CommandRun | undefined,
  unreached: readonly TestResult[],
  mustPass: (test: TestResult) => boolean,
): TestComparison {
  const onBase = indexTests(base?.tests ?? []);
  // A command can exit 0 on failing tests. Then only those that the base passes count.
  const failed = [...indexTests(run.tests ?? [])].filter(
    ([id, test]) => test.status === "failed" && (run.outcome !== "passed" || onBase.get(id)?.status === "passed"),
  );
  const excused = new Set(
    failed.flatMap(([id, test]) => (onBase.get(id)?.status === "failed" && !mustPass(test) ? id : [])),
  );
  const lists = {
    failing: failed.flatMap(([id]) => (excused.has(id) ? [] : id)),
    excused: [...excused],
    unreached: [...indexTests(unreached).keys()],
  };
  if (run.outcome === "passed")
    return { ...lists, outcome: failed.length + unreached.length > 0 ? "failed" : "passed" };
  const explained = excused.size > 0 && lists.failing.length + unreached.length === 0 && !run.incomplete;
  return { ...lists, outcome: run.outcome === "failed" && explained ? "preexisting" : run.outcome };
}
