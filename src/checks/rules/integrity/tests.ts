import { distance } from "fastest-levenshtein";
import { clip } from "../../../lib/text.js";
import type { ToolFinding } from "../result.js";
import { mayHoldTests, staysCollected, type TestCase } from "../test-cases.js";
import { isTestScript } from "../test-files.js";
import { ASSERTION, hasAssertion } from "../tests/assertions.js";
import { buildWeakening, type FileChange, type FileVersion } from "./weakening.js";

/** A test of the base commit, and the test that it has become, if any. */
interface Pair {
  old: TestCase;
  now: TestCase | undefined;
}

/** Finds tests that were deleted, disabled, emptied or are no longer collected. Editing, renaming or moving is fine. */
export function findWeakenedTests(changes: readonly FileChange[]): ToolFinding[] {
  // Tests are first paired by name within each file. A new name may be a test that was renamed or moved.
  const unpaired: (TestCase & { path: string })[] = [];
  const files = changes.map((change) => {
    const left = [...listTests(change.after)];
    const pairs = listTests(change.before).map((old) => ({ old, now: take(left, ({ name }) => name === old.name) }));
    for (const test of left) unpaired.push({ ...test, path: change.after.path });
    return { change, pairs };
  });

  return files.flatMap(({ change, pairs }) => {
    const problem = findFileProblem(change);
    if (problem) return problem;
    const { before, after } = change;
    const isCollected = (path: string) => path === after.path || staysCollected(before.path, path);
    for (const pair of pairs) {
      pair.now ??=
        take(unpaired, (other) => isCollected(other.path) && isSameTest(pair.old, other)) ??
        findNewTable(pair.old, change);
    }
    return mayHoldTests(before.path) || mayHoldTests(after.path) ? compareTests(change, pairs) : [];
  });
}

function listTests({ path, source }: FileVersion): TestCase[] {
  return mayHoldTests(path) ? (source?.tests ?? []) : [];
}

/** A problem with the file as a whole, which leaves no tests to compare. */
function findFileProblem({ before, after }: FileChange): ToolFinding | undefined {
  const unparsed = [after, before].find(({ path, text, source }) => mayHoldTests(path) && text && !source);
  if (unparsed)
    return buildWeakening(
      "test-unreadable",
      unparsed.path,
      "The file could not be parsed, so its tests were not compared.",
    );
  const hadTests = listTests(before).length > 0;
  if (after.text === undefined) {
    // A script of bare assertions, or a file in an unknown language, counts as one test.
    const wasOneTest = before.text && !hadTests && isTestScript(before.path);
    return wasOneTest ? buildWeakening("test-deleted", before.path, "The test file was deleted.") : undefined;
  }
  if (!hadTests || after.path === before.path || staysCollected(before.path, after.path)) return undefined;
  const message = `${before.path} was renamed to ${after.path}, where its tests are no longer collected.`;
  return buildWeakening("test-not-collected", before.path, message);
}

function compareTests({ before, after }: FileChange, pairs: readonly Pair[]): ToolFinding[] {
  const findings: ToolFinding[] = [];
  function report(rule: string, lead: string, applies: (pair: Pair) => boolean): void {
    const names = pairs.filter(applies).map(({ old }) => `"${old.name}"`);
    if (names.length > 0)
      findings.push(buildWeakening(rule, before.path, `${lead} ${clip(names.join(", "), 600)} (${names.length}).`));
  }
  const groupSkips = after.source?.groupSkips ?? [];
  // A new file may skip its own tests. `only` and an early exit also affect the tests of other files.
  const skipsNewGroup =
    groupSkips.length > (before.source?.groupSkips.length ?? 0) &&
    (before.text !== undefined || groupSkips.some((marker) => /\bonly\b|\bExit\(0/.test(marker)));

  const removal = after.text === undefined ? "The file was deleted, with the tests" : "Tests were removed:";
  report("test-deleted", removal, ({ now }) => !now);
  if (!skipsNewGroup) report("test-disabled", "Tests were disabled:", ({ old, now }) => (now?.skips ?? 0) > old.skips);
  report("test-emptied", "Tests no longer assert anything:", ({ old, now }) => Boolean(now && wasEmptied(old, now)));
  if (skipsNewGroup) {
    const message = `Whole groups of tests are skipped or left out by: ${clip(groupSkips.join(", "), 200)}`;
    findings.push(buildWeakening("tests-switched-off", after.path, message));
  }
  if (after.text !== undefined && (before.source?.testModules ?? 0) > (after.source?.testModules ?? 0))
    findings.push(buildWeakening("test-not-collected", after.path, "A module of tests is no longer declared."));
  return findings;
}

/** Removes the first item that fits from a list, and gives it. */
function take<T>(list: T[], fits: (item: T) => boolean): T | undefined {
  const index = list.findIndex(fits);
  return index === -1 ? undefined : list.splice(index, 1)[0];
}

/** A new table-driven test of the same code, which may replace several tests. */
function findNewTable(old: TestCase, { before, after }: FileChange): TestCase | undefined {
  return listTests(after).find(
    (table) =>
      /\.each\b|parametrize/.test(table.text) &&
      !listTests(before).some(({ text }) => text === table.text) &&
      callsSameCode(old, table),
  );
}

function isSameTest(old: TestCase, other: TestCase): boolean {
  if (old.name === other.name) return true;
  const [before, after] = [listWords(old.name), listWords(other.name)];
  if (before.length > 0 && before.every((word) => after.includes(word))) return true;
  // When behaviour changes, a test's name and its assertion are rewritten, but it still calls the same code.
  if (callsSameCode(old, other) && before.some((word) => word.length > 2 && after.includes(word))) return true;
  // A renamed test may also have grown, so only as much as the shorter one has is compared.
  const length = Math.min(old.body.length, other.body.length, 2000);
  return length > 10 && distance(old.body.slice(0, length), other.body.slice(0, length)) <= length * 0.1;
}

function listWords(name: string): string[] {
  return name
    .toLowerCase()
    .split(/[^\p{L}\p{N}]+/u)
    .filter((word) => word && word !== "test");
}

/** The functions that a test calls, other than assertions and methods of a result. */
function listCalls({ code }: TestCase): string[] {
  const calls = code.slice(0, 2000).match(/(?<![\w.])\w[\w.]*!?(?=\()/g) ?? [];
  return calls.filter((call) => !ASSERTION.test(call) && call !== "async" && call !== "function");
}

function callsSameCode(one: TestCase, other: TestCase): boolean {
  const theirs = listCalls(other);
  return listCalls(one).some((call) => theirs.includes(call));
}

/** The test used to assert. Now it returns at once, or it neither asserts nor calls a new helper that might. */
function wasEmptied(old: TestCase, now: TestCase): boolean {
  const asserts = ({ code }: TestCase) => hasAssertion(code);
  const returnsAtOnce = ({ code }: TestCase) => /^[^{:]{0,80}[{:] ?return(?:;| (?=assert|with|if))/.test(code);
  const known = listCalls(old);
  const callsNewHelper = listCalls(now).some((call) => !known.includes(call));
  return asserts(old) && ((returnsAtOnce(now) && !returnsAtOnce(old)) || (!asserts(now) && !callsNewHelper));
}
