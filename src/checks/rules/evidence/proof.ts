import type { ParsedSource, TestCase } from "../test-cases.js";
import { hasAssertion } from "../tests/assertions.js";
import { findResults, type IdentifiedTest } from "./match-tests.js";
import type { BaseResult, ProvingTest } from "./schema.js";

const MAX_PROVING_TESTS = 2000;

/** A file that may hold tests, before and after the change. */
export interface TestFileChange {
  path: string;
  before: ParsedSource | undefined;
  after: ParsedSource | undefined;
}

/** The tests of `one` that `other` does not have word for word. */
export function listDifferentTests(one: ParsedSource | undefined, other: ParsedSource | undefined): TestCase[] {
  const known = new Set(other?.tests.map(({ text }) => text));
  return (one?.tests ?? []).filter(({ text }) => !known.has(text));
}

export function indexById(tests: readonly IdentifiedTest[]): Map<string, IdentifiedTest> {
  return new Map(tests.map((test) => [test.id, test]));
}

interface Runs {
  here: readonly IdentifiedTest[];
  /** The base's own tests on the base's code. */
  base: readonly IdentifiedTest[];
  /** The change's tests on the base's code. */
  mixed: readonly IdentifiedTest[];
}

/** Says what each new, changed or repaired test does on the base's code. */
export function listProvingTests(
  runs: Runs,
  files: readonly TestFileChange[],
  newNames: ReadonlySet<string>,
): ProvingTest[] {
  const [base, mixed] = [indexById(runs.base), indexById(runs.mixed)];
  const changed = new Map<string, TestCase>();
  for (const { path, before, after } of files) {
    for (const test of listDifferentTests(after, before).slice(0, MAX_PROVING_TESTS))
      for (const { id } of findResults(runs.here, { path, name: test.name }, after)) changed.set(id, test);
  }
  return runs.here
    .filter(({ status }) => status === "passed")
    .flatMap(({ id }): ProvingTest[] => {
      const source = changed.get(id);
      // One test that does not compile keeps its neighbours from running. Those that are unchanged ran on the base.
      const seen = classifyBaseResult(mixed.get(id) ?? (source ? undefined : base.get(id)));
      const onBase = seen === "passes" && source && expectsErrorFromNewName(source, newNames) ? "missing name" : seen;
      const assertsNothing = source !== undefined && !hasAssertion(source.code);
      return source || onBase !== "passes" || !base.has(id) ? [{ id, onBase, assertsNothing }] : [];
    })
    .slice(0, MAX_PROVING_TESTS);
}

/** Such a test passes on the base by accident, because calling a function that does not exist throws too. */
function expectsErrorFromNewName({ code }: TestCase, newNames: ReadonlySet<string>): boolean {
  return /throw|reject|raises/i.test(code) && listCalledNames(code).some((name) => newNames.has(name));
}

/** Each name that is called or defined as a function. */
export function listCalledNames(code: string): string[] {
  return code.match(/\b\w+(?= ?(?:\(|[=:] ?(?:async|function|\()))/g) ?? [];
}

function classifyBaseResult(result: IdentifiedTest | undefined): BaseResult {
  if (!result || result.failure === "missing name") return "missing name";
  return ({ passed: "passes", failed: "fails", skipped: "skipped" } as const)[result.status];
}

export function needsTheChange({ onBase }: ProvingTest): boolean {
  return onBase !== "passes";
}
