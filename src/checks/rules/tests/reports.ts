import { XMLParser } from "fast-xml-parser";
import { z } from "zod";
import { getText, listAt } from "../../../lib/manifests.js";
import { isMapping, type Mapping, tryParseJson } from "../../../lib/mapping.js";
import { classifyFailure } from "./failures.js";
import { type ReportedTest, type TestResult, testResultSchema } from "./test-result.js";

// Reads each test's result from runners' reports. Each reader gives undefined for a format that is not its own.

/** The test name that is given to a file or a package which failed outside any test. */
export const WHOLE = "(failed to load or to finish)";

const reportedSchema = z.array(testResultSchema.omit({ failure: true }).extend({ message: z.string().optional() }));

export function readTestReport(text: string): TestResult[] | undefined {
  if (text.trimStart().startsWith("<")) return readJUnit(text)?.map(classifyFailure);
  const json = tryParseJson(text);
  return (reportedSchema.safeParse(json).data ?? readJest(json) ?? readGoEvents(text))?.map(classifyFailure);
}

const xml = new XMLParser({
  ignoreAttributes: false,
  parseTagValue: false,
  htmlEntities: true,
  stopNodes: ["*.system-out", "*.system-err", "*.failure", "*.error"],
});

function readJUnit(text: string): ReportedTest[] | undefined {
  let document: Mapping;
  try {
    document = xml.parse(text, true);
  } catch {
    return undefined;
  }
  function listCases(node: unknown, suites: string[]): ReportedTest[] {
    const own = listAt(node, "testcase").filter(isMapping);
    const inner = [...listAt(node, "testsuites"), ...listAt(node, "testsuite")];
    return [
      ...own.map((test): ReportedTest => {
        const [file, className] = [getText(test, "@_file"), getText(test, "@_classname")];
        return {
          file: file ?? className ?? "",
          // With a file, as pytest writes it, the class name repeats the path.
          suite: file ? (/(?:\.[A-Z]\w*)*$/.exec(className ?? "")?.[0].slice(1) ?? "") : suites.slice(1).join(" "),
          name: getText(test, "@_name") || WHOLE,
          status: readJUnitStatus(test),
          message: readJUnitMessage(test),
        };
      }),
      ...inner.flatMap((suite) =>
        listCases(suite, "testsuites" in (node as Mapping) ? [] : [...suites, getText(suite, "@_name") ?? ""]),
      ),
    ];
  }
  return "testsuites" in document || "testsuite" in document ? listCases(document, []) : undefined;
}

function readJUnitStatus(test: Mapping): TestResult["status"] {
  if ("error" in test) return "failed";
  if ("skipped" in test) return "skipped";
  return "failure" in test ? "failed" : "passed";
}

function readJUnitMessage(test: Mapping): string {
  const [failure] = [...listAt(test, "error"), ...listAt(test, "failure")];
  return [getText(failure, "@_type"), getText(failure, "@_message")].join(" ").trim();
}

const jestSchema = z.object({
  testResults: z.array(
    z.object({
      name: z.string(),
      status: z.string(),
      assertionResults: z.array(
        z.object({
          ancestorTitles: z.array(z.string()),
          title: z.string(),
          status: z.string(),
          failureMessages: z.array(z.string()).nullish(),
        }),
      ),
    }),
  ),
});

/** Reads jest's JSON report. vitest writes the same format. */
function readJest(json: unknown): ReportedTest[] | undefined {
  return jestSchema.safeParse(json).data?.testResults.flatMap(({ name: file, status, assertionResults }) => {
    const tests = assertionResults.map(
      (test): ReportedTest => ({
        file,
        suite: test.ancestorTitles.join(" ").trim(),
        name: test.title,
        status: test.status === "passed" || test.status === "failed" ? test.status : "skipped",
        message: test.failureMessages?.[0],
      }),
    );
    return withWholeFailure(file, tests, status === "failed");
  });
}

function withWholeFailure(file: string, tests: ReportedTest[], failed: boolean): ReportedTest[] {
  const unexplained = failed && !tests.some(({ status }) => status === "failed");
  return unexplained ? [...tests, { file, suite: "", name: WHOLE, status: "failed" }] : tests;
}

const goEventSchema = z.object({
  Action: z.enum(["pass", "fail", "skip"]),
  Package: z.string(),
  Test: z.string().optional(),
  /** Added by `test-reporters/go.ts`. */
  Panic: z.string().optional(),
});
const GO_STATUS = { pass: "passed", fail: "failed", skip: "skipped" } as const;

/** The events of `go test -json`. */
function readGoEvents(text: string): ReportedTest[] | undefined {
  const events = text.split("\n").flatMap((line) => goEventSchema.safeParse(tryParseJson(line)).data ?? []);
  if (events.length === 0) return undefined;
  return events
    .filter(({ Test }) => !Test)
    .flatMap(({ Package: file, Action }) => {
      const tests = events.flatMap(({ Package, Test: name, Action, Panic: message }) =>
        name && Package === file ? { file, suite: "", name, status: GO_STATUS[Action], message } : [],
      );
      return withWholeFailure(file, tests, Action === "fail");
    });
}

const CARGO_STATUS: Record<string, TestResult["status"]> = { ok: "passed", FAILED: "failed", ignored: "skipped" };

/** An assertion can have any message, so only the language's own panics are known to be crashes. */
const RUST_CRASH = /attempt to .* (?:overflow|zero)|index out of bounds|out of range for slice/;

/** Reads the text that `cargo test` prints, since stable Rust has no other report. */
export function readCargoOutput(output: string): TestResult[] | undefined {
  if (!/^running \d+ tests?$/m.test(output)) return undefined;
  const panics = output.matchAll(/^thread '([^'\n]+)'.* panicked at (.*\n.*)/gm);
  const crashes = new Map(
    [...panics].flatMap(([, name, message = ""]) => (RUST_CRASH.test(message) ? [[name, "panic"]] : [])),
  );
  const tests: TestResult[] = [];
  let file = "";
  for (const line of output.split("\n")) {
    const target = /^ +(?:Running (?:unittests )?(\S+) \(.*?([\w-]+)-[\da-f]+\)|Doc-tests (\S+))$/.exec(line);
    if (target) file = target[3] ? `${target[3]} docs` : `${target[2]} ${target[1]}`;
    const [, name, word = ""] =
      /^test (.+?)(?: \(line \d+\))?(?: - (?:should panic|compile(?: fail)?))? \.\.\. (\w+)/.exec(line) ?? [];
    const status = CARGO_STATUS[word];
    if (name && status) tests.push(classifyFailure({ file, suite: "", name, status, message: crashes.get(name) }));
  }
  return tests;
}

/** Signs that a runner gave up early, or failed for another cause than its tests. */
const CUT_SHORT = [
  /^!+ (?:stopping after|Interrupted)/m,
  /^(?:panic|fatal error): /m,
  /^error: test failed, to rerun pass(?![\s\S]*^error: \d+ targets? failed)|^ +process didn't exit successfully: .*\(signal/m,
  /^\[INFO\] .* SKIPPED$|COMPILATION ERROR|The forked VM terminated/m,
  /^> Task \S*:(?!\w*[tT]est FAILED)\w+ FAILED$/m,
  /Unhandled (?:Errors?|Rejection) ⎯|coverage threshold|does not meet .*threshold|^FAIL Required test coverage/m,
];

export function wasCutShort(output: string): boolean {
  return CUT_SHORT.some((sign) => sign.test(output));
}
