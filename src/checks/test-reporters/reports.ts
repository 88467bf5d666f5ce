// These files run inside the sandbox, on the project's own Node, and are bundled for an old one.

import { INSIDE } from "../../lib/sandbox-paths.js";

/** The test files to run, when only some are wanted. */
export function listSelectedFiles(): string[] {
  return process.env.STORY_TEST_FILES?.split("\n").filter(Boolean) ?? [];
}

/** A new file for one run of a test runner. The names sort in the order of the runs. */
export function newReportPath(): string {
  return `${INSIDE.testReports}/${Date.now()}-${process.pid}.json`;
}
