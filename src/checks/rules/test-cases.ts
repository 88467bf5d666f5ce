import type { Match, SourceTree, Span } from "../../syntax/rules/search.js";
import type { TestSyntax } from "../ecosystems/ecosystem.js";
import { ECOSYSTEMS } from "../ecosystems/index.js";
import { isTestFile } from "./test-files.js";

// Finds the tests in a source file by parsing it. None of the repo's code may run on the host.

export interface TestCase extends Span {
  name: string;
  /** Its source, from its first decorator, without comments. Here and below, whitespace is collapsed. */
  text: string;
  /** The source after its name, by which it is recognised after a rename. */
  body: string;
  /** The body with its strings emptied, so that a word in a message is not taken for a call or an assertion. */
  code: string;
  /** How many markers disable it, on itself or on its group. */
  skips: number;
}

export interface ParsedSource {
  withoutComments: string;
  /** The source with its comments, and with its strings emptied. */
  withoutStrings: string;
  tests: TestCase[];
  /** Where each marker that disables a test starts. */
  skipOffsets: number[];
  /** The source of each marker that turns off a whole group of tests. */
  groupSkips: string[];
  /** How many other files it declares as modules of tests. */
  testModules: number;
}

function findSyntax(path: string): TestSyntax | undefined {
  return ECOSYSTEMS.flatMap(({ tests }) => tests).find(({ extension }) => extension.test(path));
}

export function mayHoldTests(path: string): boolean {
  const syntax = findSyntax(path);
  return syntax !== undefined && (syntax.besideCode ?? isTestFile(path));
}

const SHELVED = /(?:^|\/)[._]?(?:disabled|skip(?:ped)?|old|archived?|quarantined?|broken|attic)\//;

/** Whether the runner still finds the tests of a file that has moved. */
export function staysCollected(from: string, to: string): boolean {
  const [before, after] = [findSyntax(from), findSyntax(to)];
  if (!before || !after || !mayHoldTests(to) || (SHELVED.test(to) && !SHELVED.test(from))) return false;
  const isSameEcosystem = ECOSYSTEMS.some(({ tests }) => tests.includes(before) && tests.includes(after));
  return isSameEcosystem && (after.isCollected(to) || !before.isCollected(from));
}

/** Undefined for a file that is missing, is in no known language, or cannot be parsed. */
export async function parseSource(tree: SourceTree, path: string): Promise<ParsedSource | undefined> {
  const syntax = findSyntax(path);
  if (!syntax) return undefined;
  const [text, found] = await Promise.all([tree.text(path), tree.search<string>(path, syntax.rules)]);
  if (text === undefined || !found) return undefined;
  const { test = [], skip = [], groupSkip = [], testModule = [], comment = [], stringContent = [] } = found;
  const withoutComments = blankOut(text, comment);
  const onlyCode = blankOut(withoutComments, stringContent);
  const countSkips = indexSkips(skip);
  const tests = listTestSpans(test).map(({ start, end, name }) => ({
    start,
    end,
    name: unquote(text.slice(name.start, Math.min(name.end, name.start + MAX_NAME))),
    text: collapse(withoutComments.slice(start, end)),
    body: collapse(withoutComments.slice(name.end, end)),
    code: collapse(onlyCode.slice(name.end, end)),
    skips: countSkips({ start, end }),
  }));
  return {
    withoutComments,
    withoutStrings: blankOut(text, stringContent),
    tests,
    skipOffsets: skip.map(({ start }) => start),
    groupSkips: groupSkip.map(({ start, end }) => text.slice(start, Math.min(end, start + MAX_NAME))),
    testModules: testModule.length,
  };
}

/** The names of the tests that these files declare. */
export async function readTestNames(tree: SourceTree, paths: readonly string[]): Promise<Set<string>> {
  const names = new Set<string>();
  for (const path of paths) for (const { name } of (await parseSource(tree, path))?.tests ?? []) names.add(name);
  return names;
}

const MAX_NAME = 300;

const collapse = (text: string) => text.replace(/\s+/g, " ").trim();
const unquote = (name: string) => name.replace(/^["'`]|["'`]$/g, "").replace(/\\(.)/g, "$1");

/** A test ends where a subtest begins. Otherwise deeply nested tests would each hold most of the file. */
function listTestSpans(matches: readonly Match[]): (Span & { name: Span })[] {
  const spans = matches.map((match) => {
    const { NAME = match, FIRST = match, LAST = match } = match.captures;
    return { start: FIRST.start, end: LAST.end, name: NAME };
  });
  return spans.map((span, index) => ({ ...span, end: Math.min(span.end, spans[index + 1]?.start ?? Infinity) }));
}

/** Replaces each span with spaces. Offsets and line breaks stay as they were. */
function blankOut(text: string, spans: readonly Span[]): string {
  let result = "";
  for (const { start, end } of spans) {
    if (start >= result.length) result += text.slice(result.length, start) + text.slice(start, end).replace(/./g, " ");
  }
  return result + text.slice(result.length);
}

/** Gives a function that counts the skips whose reach overlaps a test. A file may have many thousands of both. */
function indexSkips(skips: readonly Match[]): (test: Span) => number {
  const reaches = skips.map(({ start, captures }) => captures.SCOPE ?? { start, end: start + 1 });
  const starts = reaches.map(({ start }) => start).sort((a, b) => a - b);
  const ends = reaches.map(({ end }) => end).sort((a, b) => a - b);
  return (test) => countBelow(starts, test.end) - countBelow(ends, test.start + 1);
}

export function countBelow(sorted: readonly number[], limit: number): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((sorted[middle] ?? limit) < limit) low = middle + 1;
    else high = middle;
  }
  return low;
}
