import type { ReportedTest, TestResult } from "./test-result.js";

const MISSING_NAME = new RegExp(
  [
    "ModuleNotFoundError|ImportError|NameError|unexpected keyword argument",
    "AttributeError: (?!'NoneType').*has no attribute",
    "Cannot find (?:module|package)|Failed to (?:resolve|load) (?:import|url)|does not provide an export",
    "is not (?:a function|a constructor|defined)",
    "NoSuchMethod|NoClassDefFound|ClassNotFound",
  ].join("|"),
);
const ASSERTION = /assert|\bexpect|DID NOT RAISE|^Failed:|snapshot|ComparisonFailure/i;

/** Tells from a failed test's message whether an assertion failed. With no message, that is assumed. */
export function classifyFailure({ message = "", ...test }: ReportedTest): TestResult {
  const lines = message.trim().split("\n");
  const opening = lines.slice(0, 2).join("\n").slice(0, 500);
  if (test.status !== "failed" || !opening) return test;
  // A test that expects an exception fails its assertion when it gets the error for a missing name instead.
  if (MISSING_NAME.test(lines.slice(0, 12).join("\n").slice(0, 2000))) return { ...test, failure: "missing name" };
  return ASSERTION.test(opening) ? test : { ...test, failure: "crash" };
}
