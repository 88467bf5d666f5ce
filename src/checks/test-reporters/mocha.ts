// A mocha reporter that prints what `spec` does, and writes each test's result. Mocha takes only one reporter.

import type { EventEmitter } from "node:events";
import { realpathSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import type { ReportedTest } from "../rules/tests/test-result.js";
import { listSelectedFiles, newReportPath } from "./reports.js";

interface MochaTest {
  title: string;
  file?: string;
  parent?: { fullTitle(): string };
}

interface Runner extends EventEmitter {
  suite: { suites: { file?: string }[]; tests: MochaTest[] };
}

const STATUS_BY_EVENT = { pass: "passed", fail: "failed", pending: "skipped" } as const;

const mocha = createRequire(realpathSync(process.argv[1] ?? ""))("mocha");

export default function reporter(runner: Runner, options: unknown): unknown {
  const selected = listSelectedFiles();
  const isSelected = ({ file }: { file?: string }) => !file || selected.length === 0 || selected.includes(file);
  runner.suite.suites = runner.suite.suites.filter(isSelected);
  runner.suite.tests = runner.suite.tests.filter(isSelected);
  // The coverage probes log this.
  runner.on("suite", ({ file = "" }: { file?: string }) => {
    process.env.STORY_TEST_FILE = file;
  });
  runner.on("test", ({ file = "" }: MochaTest) => {
    process.env.STORY_TEST_FILE = file;
  });

  const tests: ReportedTest[] = [];
  for (const [event, status] of Object.entries(STATUS_BY_EVENT)) {
    runner.on(event, ({ title, file = "", parent }: MochaTest, error?: unknown) => {
      tests.push({ file, suite: parent?.fullTitle() ?? "", name: title, status, message: String(error ?? "") });
    });
  }
  runner.once("end", () => writeFileSync(newReportPath(), JSON.stringify(tests)));
  return new mocha.reporters.Spec(runner, options);
}
