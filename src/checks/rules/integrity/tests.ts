import { distance } from "fastest-levenshtein";
import { clip } from "../../../lib/text.js";
import type { ToolFinding } from "../result.js";
import {
  isNamedAsTest,
  mayHoldTests,
  staysCollected,
  type TestCase,
  testCasesIn,
  withoutComments,
} from "../test-files.js";
import { type FileChange, weakening } from "./weakening.js";

const SKIP = new RegExp(
  [
    String.raw`\b(?:it|test|t|ctx|context|this|pytest)\.(?:concurrent\.)?(?:skip|skipIf|todo|fails|failing|fixme|xfail)\b|\bx(?:it|test)\(`,
    String.raw`@(?:Disabled\w*|Ignore)\b`,
    // node:test's options, straight after the name
    String.raw`["'\`],\s*\{[^{}]{0,200}\b(?:skip|todo): *(?!false)[^{}]{0,200}\},\s*(?:async|\(|function|\w+ =>)`,
    String.raw`\bmark\.(?:skip|xfail)|@(?:unittest\.)?(?:skip|expectedFailure)|\.(?:skipTest|Skip|Skipf|SkipNow)\(|#\[(?:ignore|should_panic|cfg\((?!test\)))`,
  ].join("|"),
  "g",
);
/** These reach beyond one test, so a new one matters wherever it stands. */
const SKIP_MANY =
  /\b(?:describe|suite|context)\.(?:skip|skipIf|todo)\b|\bxdescribe\(|\b(?:it|test|describe|suite)\.only\b|\bonly: *true|(?<![\w.])f(?:it|describe)\(["'`]|^pytestmark\b.*(?:skip|xfail)|^(?:\w+ = )?pytest\.(?:importor)?skip\(|^@.*\bskip.*\nclass |__test__ *= *False|^\/\/go:build |#!?\[cfg\((?:any\(\)|not\(test\))|^@(?:Disabled|Ignore)\b|^(?:process\.exit|sys\.exit)\(0?\)|\bos\.Exit\(0\)/gm;
const TEST_MODULE = /#\[cfg\(test\)\]\s*mod \w+;/g;
const ASSERTION =
  /assert|expect|should|verify|require\.|\bt\.(?:Error|Fatal|Fail|is|ok|equal|deepEqual|throws|Run)|raises|\bthrow |panic!|unwrap|\bcheck/i;

const count = (text: string, pattern: RegExp) => text.match(pattern)?.length ?? 0;
const lower = (text: string) =>
  text
    .toLowerCase()
    .split(/[^\p{L}\p{N}]+/u)
    .filter((word) => word && word !== "test");

/** Tests deleted, disabled, emptied or no longer collected. Tests that are edited, renamed or moved are fine. */
export function weakenedTests(changes: readonly FileChange[]): ToolFinding[] {
  const files = changes.filter(({ from, path }) => mayHoldTests(from) || mayHoldTests(path));
  const cases = (path: string, text: string | undefined) => (mayHoldTests(path) ? testCasesIn(path, text ?? "") : []);
  const read = files.map((file) => ({
    ...file,
    old: cases(file.from, file.before),
    now: cases(file.path, file.after),
  }));

  // First within each file by name; what is left over may have been renamed or moved.
  const arrived: (TestCase & { path: string })[] = [];
  const paired = read.map((file) => {
    const left = [...file.now];
    const pairs = file.old.map((test) => ({ test, successor: take(left, ({ name }) => name === test.name) }));
    arrived.push(...left.map((test) => ({ ...test, path: file.path })));
    return { ...file, pairs };
  });

  const found = paired.flatMap(({ path, from, before, after, old, now, pairs }) => {
    if (old.length > 0 && after !== undefined && path !== from && !staysCollected(from, path)) {
      return [
        weakening(
          "test-not-collected",
          from,
          `${from} was renamed to ${path}, where its tests are no longer collected.`,
        ),
      ];
    }
    const matched = pairs.map(({ test, successor }) => ({
      test,
      successor:
        successor ??
        take(
          arrived,
          (other) => (other.path === path || staysCollected(from, other.path)) && isSameTest(test, other),
        ) ??
        // One table can stand for several tests.
        now.find(
          (other) =>
            /\.each\b|parametrize/.test(other.text) &&
            !old.some(({ text }) => text === other.text) &&
            sharesSubject(test, other),
        ),
    }));
    const where = (problem: (test: TestCase, successor: TestCase | undefined) => boolean) =>
      matched.filter(({ test, successor }) => problem(test, successor)).map(({ test }) => `"${test.name}"`);
    const [was, is] = [before, after].map(
      (text) => `${text?.match(/^\/\/go:build .*/m)?.[0] ?? ""}\n${withoutComments(path, text ?? "")}`,
    );
    const newlyWide =
      count(is ?? "", SKIP_MANY) > count(was ?? "", SKIP_MANY) &&
      (before !== undefined || /\bonly\b|\bExit\(0/.test(is?.match(SKIP_MANY)?.join() ?? ""));
    const lists = {
      "test-deleted": [
        after === undefined ? "The file was deleted, with the tests" : "Tests were removed:",
        where((_, successor) => !successor),
      ],
      "test-disabled": [
        "Tests were disabled:",
        where(
          (test, successor) =>
            successor !== undefined && count(successor.text, SKIP) > count(test.text, SKIP) && !newlyWide,
        ),
      ],
      "test-emptied": [
        "Tests no longer assert anything:",
        where((test, successor) => successor !== undefined && wasEmptied(test, successor)),
      ],
    } as const;
    return [
      ...Object.entries(lists).flatMap(([rule, [lead, names]]) =>
        names.length > 0 ? weakening(rule, from, `${lead} ${clip(names.join(", "), 600)} (${names.length}).`) : [],
      ),
      ...(newlyWide
        ? [
            weakening(
              "tests-switched-off",
              path,
              `Whole groups of tests are skipped or left out by: ${clip(is?.match(SKIP_MANY)?.join(", ") ?? "", 200)}`,
            ),
          ]
        : []),
      ...(count(was ?? "", TEST_MODULE) > count(is ?? "", TEST_MODULE) && after !== undefined
        ? [weakening("test-not-collected", path, "A module of tests is no longer declared.")]
        : []),
    ];
  });
  // A file whose tests cannot be told apart (bare assertions, another language) counts as one.
  const deleted = changes.filter(
    ({ from, before, after }) =>
      before && after === undefined && isNamedAsTest(from) && cases(from, before).length === 0,
  );
  return [...found, ...deleted.map(({ from }) => weakening("test-deleted", from, "The test file was deleted."))];
}

function take<T>(list: T[], wanted: (item: T) => boolean): T | undefined {
  const index = list.findIndex(wanted);
  return index === -1 ? undefined : list.splice(index, 1)[0];
}

function isSameTest(old: TestCase, other: TestCase): boolean {
  if (old.name === other.name) return true;
  const [before, after] = [lower(old.name), lower(other.name)];
  if (before.length > 0 && before.every((word) => after.includes(word))) return true;
  // A change of behaviour rewrites a test's name and its assertion, and it still exercises the same code.
  if (sharesSubject(old, other) && before.some((word) => word.length > 2 && after.includes(word))) return true;
  const length = Math.min(old.body.length, other.body.length, 2000);
  // What follows the last test of a file is not part of it, so only the shorter one's length is compared.
  return length > 10 && distance(old.body.slice(0, length), other.body.slice(0, length)) <= length * 0.1;
}

function callsIn({ body }: TestCase): string[] {
  return body.slice(0, 2000).match(/(?<![\w.])[\w.]+!?(?=\()/g) ?? [];
}

function sharesSubject(one: TestCase, other: TestCase): boolean {
  const theirs = callsIn(other);
  return callsIn(one).some(
    (call) => !ASSERTION.test(call) && !/^(?:\.|async$|function$|describe$)/.test(call) && theirs.includes(call),
  );
}

/** It asserted, and now neither asserts nor calls anything new that might do so for it. */
function wasEmptied(old: TestCase, now: TestCase): boolean {
  const asserts = ({ body }: TestCase) =>
    ASSERTION.test(body.replace(/\bassert(?:\.\w+|!)?[ (]+(?:true|True|1)\b\)?|\bexpect\(true\)\S*/g, ""));
  const returnsAtOnce = ({ body }: TestCase) => /^[^{:]{0,80}[{:] ?return(?:;| (?=assert|with|if))/.test(body);
  const known = callsIn(old);
  const delegates = callsIn(now).some(
    (call) => !known.includes(call) && !ASSERTION.test(call) && !call.startsWith("."),
  );
  return asserts(old) && ((returnsAtOnce(now) && !returnsAtOnce(old)) || (!asserts(now) && !delegates));
}
