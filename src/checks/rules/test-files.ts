import { getFileName } from "../../lib/file-tree.js";

// What a test is, across languages, read from text alone: nothing of the tree may run on the host.

const TEST_FOLDER = /(?:^|\/)(?:tests?|specs?|__tests__|__snapshots__|__mocks__|testdata|e2e)\//;
const TEST_NAME =
  /(?:^|\/)(?:tests?\.\w+|conftest\.py|test[_-][^/]+|[^/]+[._-](?:test|spec)s?\.\w+|[^/]+Tests?\.(?:java|kt|cs))$/;

/** A test, or what supports one. */
export function isTestFile(path: string): boolean {
  return TEST_FOLDER.test(path) || TEST_NAME.test(path);
}

/** Named as a test itself, in any language. */
export function isNamedAsTest(path: string): boolean {
  return TEST_NAME.test(path) && !/conftest|util|helper|\.(?:json|snap|txt|md|csv|ya?ml)$/.test(getFileName(path));
}

export interface TestCase {
  name: string;
  /** From its decorators to the next test's, without comments. */
  text: string;
  /** The same without its name, to recognise it after a rename. */
  body: string;
}

interface Language {
  extension: RegExp;
  /** Matches a test's declaration, up to its name. */
  test: RegExp;
  /** Strings are matched too, and kept, so that what looks like a comment inside one stays. */
  comment: RegExp;
  /** Whether the usual runner would collect a file of this name. */
  collected(path: string): boolean;
}

const C_COMMENT = /("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]{0,5000}`)|\/\/.*|\/\*[\s\S]*?(?:\*\/|$(?![\s\S]))/g;

const LANGUAGES: readonly Language[] = [
  {
    extension: /\.[cm]?[jt]sx?$/,
    test: /(?:(?<![\w.$])[xf]?(?:it|test)|\bt\.test)(?:\.\w+)*(?:\([^;]{0,2000}?\)|`[^`]{0,2000}`)??\(\s*(?<quote>["'`])(?<name>(?:\\.|(?!\k<quote>).){1,300})\k<quote>/g,
    comment: C_COMMENT,
    collected: (path) => TEST_NAME.test(path),
  },
  {
    extension: /\.py$/,
    test: /^[ \t]*(?:async +)?def +(?<name>test\w*)/gm,
    comment: /("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|#.*/g,
    collected: (path) => /(?:^|\/)(?:test[^/]*|[^/]*_test)\.py$/.test(path),
  },
  {
    extension: /\.go$/,
    test: /^func +(?:\([^)\n]*\) *)?(?<name>(?:Test|Fuzz|Example)\w*)/gm,
    comment: C_COMMENT,
    collected: (path) => path.endsWith("_test.go"),
  },
  {
    extension: /\.rs$/,
    test: /(?:#\[[^\]\n]*\]\s*){0,10}#\[(?:\w+::)?(?:rs)?test\b[^\]\n]*\]\s*(?:#\[[^\]\n]*\]\s*){0,10}(?:pub +)?(?:async +)?fn +(?<name>\w+)/g,
    comment: /("(?:\\.|[^"\\\n])*")|\/\/.*|\/\*[\s\S]*?(?:\*\/|$(?![\s\S]))/g,
    collected: () => true,
  },
  {
    extension: /\.(?:java|kt)$/,
    test: /(?:@\w+(?:\([^)\n]*\))?\s+){0,10}@(?:Parameterized|Repeated)?Test\b[^{};]{0,2000}?\b(?:void|fun) +`?(?<name>(?<=`)[^`\n]+|\w+)/g,
    comment: /("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|\/\/.*|\/\*[\s\S]*?(?:\*\/|$(?![\s\S]))/g,
    collected: (path) => /^Test|(?:Tests?|TestCase)\.\w+$/.test(getFileName(path)),
  },
];

const findLanguage = (path: string) => LANGUAGES.find(({ extension }) => extension.test(path));

export function withoutComments(path: string, text: string): string {
  const language = findLanguage(path);
  return language ? text.replace(language.comment, (_, literal?: string) => literal ?? "") : text;
}

/** Rust keeps tests beside the code. */
export function mayHoldTests(path: string): boolean {
  return path.endsWith(".rs") || (isTestFile(path) && findLanguage(path) !== undefined);
}

/** Whether a file that moved from one path to another is still found by its runner. */
export function staysCollected(from: string, to: string): boolean {
  const [before, after] = [findLanguage(from), findLanguage(to)];
  const shelved = /(?:^|\/)[._]?(?:disabled|skip(?:ped)?|old|archived?|quarantined?|broken|attic)\//;
  if (!after || after !== before || !mayHoldTests(to) || (shelved.test(to) && !shelved.test(from))) return false;
  if (to.endsWith(".rs")) return !TEST_FOLDER.test(from) || /(?:^|\/)(?:tests|src)\//.test(to);
  return after.collected(to) || !after.collected(from);
}

export function testCasesIn(path: string, text: string): TestCase[] {
  const language = findLanguage(path);
  if (!language) return [];
  const code = withoutComments(path, text);
  const python = path.endsWith(".py");
  const starts = [...code.matchAll(language.test)].map((match) => ({
    match,
    from: python ? firstDecorator(code, match.index) : match.index,
  }));
  const uncollected = python ? uncollectedClasses(code) : [];
  return starts.flatMap(({ match, from }, index) => {
    if (/^[ \t]/.test(match[0]) && uncollected.findLast(({ at }) => at < from)?.uncollected) return [];
    const to = starts[index + 1]?.from;
    const body = code
      .slice(match.index + match[0].length, to)
      .replace(/\s+/g, " ")
      .trim();
    return { name: (match.groups?.name ?? "").replace(/\\(.)/g, "$1"), text: code.slice(from, to), body };
  });
}

/** Where the decorators above a `def` begin. Their arguments may run over many lines. */
function firstDecorator(code: string, def: number): number {
  const margin = code.slice(def, def + 200).search(/\S/);
  let first = def;
  for (let end = def - 1; end > 0; ) {
    const start = code.lastIndexOf("\n", end - 1) + 1;
    const line = code.slice(start, end);
    const indent = line.search(/\S/);
    if (indent === margin && line[indent] === "@") first = start;
    else if (indent !== -1 && indent <= margin && !")]".includes(line[indent] ?? "")) break;
    end = start - 1;
  }
  return first;
}

/** A class's methods are tests only if it is named `Test…` or derives from another. */
function uncollectedClasses(code: string): { at: number; uncollected: boolean }[] {
  return [...code.matchAll(/^class (\w+)(\(\s*\w)?/gm)].map(({ index, 1: name = "", 2: base }) => ({
    at: index,
    uncollected: !name.startsWith("Test") && !base,
  }));
}
