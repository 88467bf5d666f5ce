import { getFileName, getFolder } from "../../../lib/file-tree.js";
import { hasWords } from "../../../lib/text.js";
import { fitsTemplate } from "../citations.js";
import type { ParsedSource } from "../test-cases.js";
import { hasAssertion } from "../tests/assertions.js";
import type { TestResult } from "../tests/test-result.js";

// Finds a test's results, given the path and the name that it has in the source. Each runner names tests differently.

/** A test's result in one of the test check's commands. */
export interface IdentifiedTest extends TestResult {
  /** The same in every run of these commands. */
  id: string;
  /** The index of its command. */
  command: number;
}

const SCRIPT = /\.(?:[cm]?[jt]sx?|py)$/;

export const getStem = (path: string): string => getFileName(path).replace(/\.\w+$/, "");

/** Whether a result comes from a file, as far as its runner tells. */
function isFromFile({ file }: TestResult, path: string): boolean {
  if (file === path || path.endsWith(`/${file}`)) return true;
  // Tests that are compiled first run from another folder.
  if (SCRIPT.test(file)) return /\.[cm]?tsx?$/.test(path) && /\.[cm]?js$/.test(file) && getStem(file) === getStem(path);
  if (path.endsWith(".go")) return file.endsWith(`/${getFileName(getFolder(path))}`);
  return file.replace(/\$.*/, "").split(".").includes(getStem(path));
}

/** A test's name without its parameters, subtests and modules. */
export function getBareName(name: string): string {
  return name.replace(/^\S+\.rs - |^(?:\w+::)+|(?<=^\w+)[([].*[)\]]$|(?<=^(?:Test|Fuzz)\w*)\/.*/g, "");
}

/** Evens out the ways of joining a test's name to those of its groups. Go also writes a space as an underscore. */
const normalise = (name: string) => name.replace(/::| [>›] |[\s_/.#]+/g, " ").trim();

function findByName<Test extends TestResult>(tests: readonly Test[], cited: string): Test[] {
  const withoutRemark = cited.replace(/["'`]? \(.*\)$|\(\)$/, "");
  const last = withoutRemark.split(/::| [>›] /).at(-1) ?? "";
  const getFullName = ({ suite, name }: Test) => normalise(`${suite} ${name}`);
  const endsWith = (whole: string, end: string) => ` ${whole}`.endsWith(` ${end}`);
  const fromExactToLoose: ((test: Test) => boolean)[] = [
    (test) => endsWith(getFullName(test), normalise(cited)) && endsWith(normalise(cited), normalise(test.name)),
    (test) => [cited, withoutRemark, last].some((name) => name === test.name || name === getBareName(test.name)),
    (test) => fitsTemplate(last, test.name),
    (test) => hasWords(test.suite, withoutRemark) || `::${test.name}`.includes(`::${withoutRemark}::`),
    (test) => hasWords(test.name, last) && last.length * 2 >= test.name.length,
  ];
  const found = fromExactToLoose.map((fits) => tests.filter(fits)).find((each) => each.length > 0) ?? [];
  // A Go test's subtests are part of it.
  return tests.filter((test) => found.includes(test) || (found.length > 0 && getBareName(test.name) === cited));
}

/** The results of the test or the group that `path` has under this name. None means that it did not run. */
export function findResults<Test extends TestResult>(
  tests: readonly Test[],
  { path, name }: { path: string; name: string },
  source: ParsedSource | undefined,
): Test[] {
  const fromFile = tests.filter((test) => isFromFile(test, path));
  const named = findByName(fromFile, name);
  if (named.length > 0) return named;
  // Some runners name only a package, a crate or a subclass.
  const elsewhere = findByName(
    tests.filter(({ file }) => !SCRIPT.test(file)),
    name,
  );
  if (elsewhere.length > 0 || !source) return elsewhere;
  if (source.tests.length === 0) return hasAssertion(source.withoutComments) && SCRIPT.test(path) ? fromFile : [];
  // A name that is computed, or a display name, cannot be known from the source.
  const isInCode = hasWords(source.withoutComments, name) && !path.endsWith(".go") && !path.endsWith(".rs");
  const isDeclared = (test: Test) => source.tests.some((own) => findByName([test], own.name).length > 0);
  return isInCode && !fromFile.some((test) => getFileName(test.name) === getFileName(path))
    ? fromFile.filter((test) => !isDeclared(test))
    : [];
}
