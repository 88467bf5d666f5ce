import { getFileName } from "../../lib/file-tree.js";

// Recognises test files by their paths, in any language.

const TEST_FOLDER = /(?:^|\/)(?:tests?|specs?|__tests__|__snapshots__|__mocks__|testdata|e2e)\//;
const TEST_NAME =
  /(?:^|\/)(?:tests?\.\w+|conftest\.py|test[_-][^/]+|[^/]+[._-](?:test|spec)s?\.\w+|[^/]+Tests?\.(?:java|kt|cs))$/;

export function hasTestName(path: string): boolean {
  return TEST_NAME.test(path);
}

/** A file of tests, or a helper or a fixture for them. */
export function isTestFile(path: string): boolean {
  return TEST_FOLDER.test(path) || hasTestName(path);
}

/** A file of tests, and not a helper or a fixture. */
export function isTestScript(path: string): boolean {
  return hasTestName(path) && !/conftest|util|helper|\.(?:json|snap|txt|in|md|csv|ya?ml)$/.test(getFileName(path));
}

const RECORDED_OUTPUT =
  /\.(?:snap|snapshot|golden|ambr|expected|approved)(?:\.\w+)?$|(?:^|\/)_*(?:fixtures?|goldens?|snapshots|expected)_*\/.*\.(?![cm]?[jt]sx?$|py$|go$|rs$|java$)\w+$/;

/** A file that says what tests expect: a test file, or a snapshot or a golden file wherever it is kept. */
export function holdsExpectations(path: string): boolean {
  return isTestFile(path) || RECORDED_OUTPUT.test(path);
}
