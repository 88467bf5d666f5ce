// A mocha reporter that prints what `spec` does, and writes each test's result. Mocha takes only one reporter.

import type { EventEmitter } from "node:events";
import { realpathSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import type { TestResult } from "../rules/tests/test-result.js";
import { newReportPath } from "./reports.js";

interface MochaTest {
  title: string;
  file?: string;
  parent?: { fullTitle(): string };
}

const STATUS_BY_EVENT = { pass: "passed", fail: "failed", pending: "skipped" } as const;

const mocha = createRequire(realpathSync(process.argv[1] ?? ""))("mocha");

export default function reporter(runner: EventEmitter, options: unknown): unknown {
  const tests: TestResult[] = [];
  for (const [event, status] of Object.entries(STATUS_BY_EVENT)) {
    runner.on(event, ({ title, file = "", parent }: MochaTest) => {
      tests.push({ file, suite: parent?.fullTitle() ?? "", name: title, status });
    });
  }
  runner.once("end", () => writeFileSync(newReportPath(), JSON.stringify(tests)));
  return new mocha.reporters.Spec(runner, options);
}
