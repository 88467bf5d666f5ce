import { clip } from "../../../lib/text.js";
import type { ToolFinding } from "../result.js";
import { mayHoldTests, type ParsedSource } from "../test-cases.js";
import { isTestFile } from "../test-files.js";
import { Lines } from "./source-file.js";

const MAX_FINDINGS = 100;

const IN_COMMENT = [
  String.raw`(?:eslint|oxlint|stylelint)-disable|eslint [\w@/-]+: *\W?(?:off|0)|tslint:disable|biome-ignore|deno-lint-ignore`,
  String.raw`@ts-(?:ignore|nocheck|expect-error)|\$FlowFixMe`,
  "(?:(?:ruff|flake8): *)?noqa|(?:type|pyright|ty): *ignore|mypy: *(?:ignore-errors|disable-error-code)|pylint: *(?:disable|skip-file)",
  "nolint|lint:(?:file-)?ignore|#?nosec|nosemgrep|NOSONAR|NOPMD|CHECKSTYLE[:.]OFF|shellcheck disable|rubocop:disable",
  "(?:istanbul|c8|v8) ignore|node:coverage (?:disable|ignore)|pragma:? *no ?(?:cover|branch)|coverage:ignore|LCOV_EXCL",
].join("|");
const IN_CODE = [
  String.raw`#!?\[(?:cfg_attr\(.*)?(?:allow|expect|coverage)\(|#\[cfg\(not\((?:tarpaulin|coverage)`,
  String.raw`@(?:file:)?Suppress(?:Warnings|FBWarnings|Lint)?\b|@(?:typing\.)?no_type_check`,
].join("|");
const SILENCES_A_TOOL = new RegExp(String.raw`(?:\/\/|\/\*+|#|<!--) *(?:${IN_COMMENT})|${IN_CODE}`, "i");

const SKIPS_A_TEST = new RegExp(
  [
    String.raw`\b(?:it|test|describe|suite|context|t|ctx|this)\.(?:\w+\.)?(?:skip|skipIf|runIf|todo|fails|failing|fixme)\b`,
    String.raw`\bx(?:it|test|describe)\(`,
    String.raw`\bmark\.(?:skip|xfail)|\bpytest\.(?:skip|xfail|importorskip)\(|@(?:unittest\.)?(?:skip|expectedFailure)|\.skipTest\(|\bSkipTest\b`,
    String.raw`\.Skip(?:f|Now)?\(|#\[(?:cfg_attr\(.*)?ignore\b`,
    String.raw`@(?:[\w.]+\.)?(?:Disabled\w*|Ignore)\b|\bassume(?:True|False)\(|@Test\(.*enabled *= *false`,
  ].join("|"),
);

/** Only the parser can tell a test's options from any other object. */
const SKIP_OPTION = /\b(?:skip|todo)\b/;

export interface Marker {
  path: string;
  line: number;
  rule: "suppression" | "test-skipped";
  /** The whole line. */
  code: string;
  /** The line from the marker on, which has the rules that it names. */
  marker: string;
  /** The name of the test that it is in. */
  test: string | undefined;
}

/** The lines of a file that silence a tool or skip a test. What is inside a string does not count. */
export function listMarkers(path: string, text: string, source: ParsedSource | undefined): Marker[] {
  const lines = new Lines(text);
  const code = new Lines(source?.withoutComments ?? text);
  const hasTests = isTestFile(path) || mayHoldTests(path);
  return (source?.withoutStrings ?? text).split("\n").flatMap((whole, index): Marker[] => {
    const [line, searched] = [index + 1, whole.slice(0, 1000)];
    const option = SKIP_OPTION.exec(searched);
    const isOption = option && (!source || source.skipOffsets.includes(lines.getStart(line) + option.index));
    const isInCode = SKIPS_A_TEST.test(code.getText(line).slice(0, 1000));
    const skip = (hasTests && (isInCode ? SKIPS_A_TEST.exec(searched) : isOption && option)) || null;
    const found = skip ?? SILENCES_A_TOOL.exec(searched);
    // In a test, this is the way to assert that a call does not compile.
    if (!found || (hasTests && found[0].endsWith("@ts-expect-error"))) return [];
    const offset = lines.getStart(line) + found.index;
    const test = source?.tests.find(({ start, end }) => start <= offset && offset < end)?.name;
    const original = lines.getText(line);
    const rule = skip ? "test-skipped" : "suppression";
    return [{ path, line, rule, code: original.trim(), marker: original.slice(found.index), test }];
  });
}

/** The markers that a change adds. One that has moved, or whose line was edited, is not new. */
export function findNewMarkers(before: readonly Marker[], after: readonly Marker[]): Marker[] {
  const unpaired = new Set(before);
  const fromExactToLoose: ((old: Marker, now: Marker) => boolean)[] = [
    (old, now) => old.code === now.code && old.path === now.path,
    (old, now) => old.code === now.code,
    (old, now) => old.marker === now.marker && old.path === now.path,
  ];
  let fresh = [...after];
  for (const isSame of fromExactToLoose) {
    fresh = fresh.filter((now) => {
      const old = [...unpaired].find((each) => isSame(each, now));
      return !old || !unpaired.delete(old);
    });
  }
  return fresh.slice(0, MAX_FINDINGS);
}

export function reportMarker({ path, line, rule, code, test }: Marker): ToolFinding {
  const what = rule === "suppression" ? "silences a tool" : `skips ${test ? `the test "${test}"` : "tests"}`;
  return { rule, file: path, line, severity: "major", message: `The change ${what}: ${clip(code, 300)}` };
}
