// A reporter for `node --test`. Node's own JUnit reporter leaves out each test's file.

import { writeFileSync } from "node:fs";
import type { TestEvent } from "node:test/reporters";
import type { ReportedTest } from "../rules/tests/test-result.js";
import { newReportPath } from "./reports.js";

export default async function* reporter(events: AsyncIterable<TestEvent>): AsyncGenerator<string> {
  const tests: ReportedTest[] = [];
  const groups: string[] = [];
  for await (const { type, data } of events) {
    if (type === "test:start") groups[data.nesting] = data.name;
    if (type !== "test:pass" && type !== "test:fail") continue;
    const error = type === "test:fail" ? data.details.error : undefined;
    // A group that only sums up its tests' results is not a test itself.
    if (error ? "failureType" in error && error.failureType === "subtestsFailed" : data.details.type === "suite")
      continue;
    tests.push({
      file: (data.file ?? "").replace(/^file:\/\//, ""),
      suite: groups.slice(0, data.nesting).join(" "),
      name: data.name,
      status: data.skip || data.todo ? "skipped" : error ? "failed" : "passed",
      message: error && String(error.cause ?? error),
    });
  }
  writeFileSync(newReportPath(), JSON.stringify(tests));
  yield "";
}
