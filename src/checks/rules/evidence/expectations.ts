import { clip } from "../../../lib/text.js";
import { subtract } from "../integrity/weakening.js";
import type { ToolFinding } from "../result.js";
import type { ParsedSource, TestCase } from "../test-cases.js";
import { holdsExpectations } from "../test-files.js";
import { findResults, getBareName, getStem, type IdentifiedTest } from "./match-tests.js";
import { indexById, listDifferentTests, type TestFileChange } from "./proof.js";
import type { ChangedExpectation } from "./schema.js";

/** Any further tests share one finding. */
const MAX_FINDINGS = 30;
const MAX_QUOTED = 600;

/** A test file, a fixture or a snapshot. A text is empty if the file is missing or is not text. */
export interface ExpectationFile extends TestFileChange {
  oldPath: string;
  oldText: string;
  newText: string;
}

export interface BrokenTest extends ChangedExpectation {
  /** It could not be loaded or compiled, and its new version expects the same values. */
  onlyNamesChanged: boolean;
}

/** The tests that passed on the base, and that do not pass on the new code. */
export function listNoLongerPassing(
  base: readonly IdentifiedTest[],
  mixed: readonly IdentifiedTest[],
): IdentifiedTest[] {
  const now = indexById(mixed);
  return base.filter(({ id, status }) => status === "passed" && (now.get(id)?.status ?? "failed") === "failed");
}

/** Says, for each old test that the new code breaks, what it expected and what is expected now. */
export function listBrokenTests(
  base: readonly IdentifiedTest[],
  mixed: readonly IdentifiedTest[],
  files: readonly ExpectationFile[],
): BrokenTest[] {
  const now = indexById(mixed);
  const candidates = listNoLongerPassing(base, mixed);
  const isMissingName = ({ id }: IdentifiedTest) => !now.has(id) || now.get(id)?.failure === "missing name";
  const explained = new Set<IdentifiedTest>();
  const broken: BrokenTest[] = [];
  for (const file of files) {
    for (const old of listDifferentTests(file.before, file.after)) {
      const results = findResults(base, { path: file.oldPath, name: old.name }, file.before).filter((test) =>
        candidates.includes(test),
      );
      if (results.length === 0) continue;
      for (const result of results) explained.add(result);
      const lines = compareVersions(file, old);
      const onlyNamesChanged =
        results.every(isMissingName) && subtract(listLiterals(lines.old), listLiterals(lines.new)).length === 0;
      broken.push({ test: old.name, file: file.path, ...lines, onlyNamesChanged });
    }
  }

  // The others read a table, a fixture or a snapshot that has changed.
  const others = candidates.filter((test) => !explained.has(test) && now.has(test.id));
  const names = new Map(others.map((test) => [`${test.file} ${getBareName(test.name)}`, test]));
  for (const test of names.values()) {
    const related = findRelatedFiles(test, files);
    const lines = compareLines(
      related.map(({ oldText }) => oldText).join("\n"),
      related.map(({ newText }) => newText).join("\n"),
    );
    const onlyNamesChanged =
      isMissingName(test) && subtract(listLiterals(lines.old), listLiterals(lines.new)).length === 0;
    broken.push({ test: getBareName(test.name), file: related[0]?.path ?? test.file, ...lines, onlyNamesChanged });
  }

  // Tests that do not load cannot show whether a value that has changed outside them matters.
  const unloaded = candidates.filter((test) => !explained.has(test) && !now.has(test.id));
  for (const file of unloaded.length > 0 ? files.filter(({ oldPath }) => holdsExpectations(oldPath)) : []) {
    const lines = compareLines(withoutTests(file.oldText, file.before), withoutTests(file.newText, file.after));
    const hasChangedValue = file.before
      ? subtract(listLiterals(lines.old), listLiterals(lines.new)).length > 0
      : lines.old !== "";
    const test = clip([...new Set(unloaded.map(({ name }) => getBareName(name)))].join(", "), 300);
    if (hasChangedValue) broken.push({ test, file: file.path, ...lines, onlyNamesChanged: false });
  }
  return broken.map((test) => ({ ...test, old: clip(test.old, MAX_QUOTED), new: clip(test.new, MAX_QUOTED) }));
}

/** A file's tables and helpers. */
function withoutTests(text: string, source: ParsedSource | undefined): string {
  const tests = source?.tests ?? [];
  const rest = [...tests, { start: text.length }].map(({ start }, index) =>
    text.slice(tests[index - 1]?.end ?? 0, start),
  );
  return rest.join("\n").replace(/^.*\b(?:import|from|require|use)\b.*$/gm, "");
}

function compareVersions(
  { before, after, oldText, newText }: ExpectationFile,
  old: TestCase,
): { old: string; new: string } {
  const successors = after?.tests.filter(({ name }) => name === old.name) ?? [];
  const current = successors.length > 0 ? successors : listDifferentTests(after, before);
  return compareLines(
    oldText.slice(old.start, old.end),
    current.map(({ start, end }) => newText.slice(start, end)).join("\n"),
  );
}

function compareLines(oldText: string, newText: string): { old: string; new: string } {
  const split = (text: string) => text.split("\n").flatMap((line) => line.trim() || []);
  const [before, after] = [split(oldText), split(newText)];
  return {
    old: subtract(before, after).join("\n"),
    new: subtract(after, before).join("\n"),
  };
}

function listLiterals(code: string): string[] {
  return code.match(/"[^"\n]*"|'[^'\n]*'|\b\d[\d.]*|\b(?:true|false|null|nil|none|not)\b|[!=<>]=/gi) ?? [];
}

function findRelatedFiles(test: IdentifiedTest, files: readonly ExpectationFile[]): ExpectationFile[] {
  const name = getBareName(test.name);
  const isRelated = ({ path, oldText }: ExpectationFile) =>
    oldText.includes(name) || path.includes(getStem(test.file)) || test.name.includes(getStem(path));
  const edited = files.filter(({ oldText }) => oldText !== "");
  const data = edited.filter(({ before }) => !before?.tests.length);
  return [data.filter(isRelated), data, edited.filter(isRelated)].find((found) => found.length > 0) ?? edited;
}

/** One finding for each test, so that each is confirmed by its name. */
export function reportBrokenTests(
  broken: readonly BrokenTest[],
  isRefactoring: boolean,
): { findings: ToolFinding[]; expectations: ChangedExpectation[] } {
  const isAdvice = ({ onlyNamesChanged }: BrokenTest) => isRefactoring && onlyNamesChanged;
  const sorted = broken.toSorted((a, b) => Number(isAdvice(a)) - Number(isAdvice(b)));
  const rest = sorted.slice(MAX_FINDINGS);
  const listed = sorted.slice(0, MAX_FINDINGS);
  if (rest[0]) listed.push({ ...rest[0], test: clip(rest.map(({ test }) => test).join(", "), 2000) });
  return {
    expectations: listed.map(({ onlyNamesChanged: _, ...expectation }) => expectation),
    findings: listed.map((test) => ({
      rule: "expectation-changed",
      file: test.file,
      line: null,
      severity: isAdvice(test) ? "minor" : "major",
      isAdvice: isAdvice(test),
      message: [
        `The base's version of the test "${test.test}" does not pass on the new code, so behaviour has changed.`,
        `It was: ${test.old || "(nothing was removed)"}`,
        `It is now: ${test.new || "(nothing takes its place)"}`,
      ].join("\n"),
    })),
  };
}
