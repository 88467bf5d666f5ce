import { describe, expect, test } from "vitest";
import { judgeBaseRun } from "../../src/checks/rules/base-verdict.js";
import { runsToolsAfterTests } from "../../src/checks/rules/command-steps.js";
import { pickIgnoredSource } from "../../src/checks/rules/ignored-source.js";
import { combineTries, compareTests, findMissingTests } from "../../src/checks/rules/tests/compare.js";
import { readCargoOutput, readTestReport, wasCutShort } from "../../src/checks/rules/tests/reports.js";
import { isAboutTest } from "../../src/checks/rules/tests/story-subject.js";
import { treeOf } from "../support/trees.js";

const STATUSES = { "+": "passed", "-": "failed", "?": "skipped" };
/** A run from words such as `+a -b ?c`, for a test that passed, one that failed and one that was skipped. */
function run(words, more = {}) {
  const tests = words
    .split(" ")
    .map((word) => ({ file: "", suite: "", name: word.slice(1), status: STATUSES[word[0]] }));
  return {
    outcome: words.includes("-") ? "failed" : "passed",
    exitCode: 1,
    findings: [],
    incomplete: false,
    tests,
    ...more,
  };
}
const compare = (head, base, mustPass = () => false) =>
  compareTests(head, base, findMissingTests(head, base), mustPass);

describe("tests against the base's", () => {
  test("one that fails there too is excused, and a new failure is not", () => {
    expect(compare(run("+a -b"), run("+a -b"))).toEqual({
      outcome: "preexisting",
      excused: ["b"],
      failing: [],
      unreached: [],
    });
    expect(compare(run("-a -b -c"), run("+a -b"))).toMatchObject({ outcome: "failed", failing: ["a", "c"] });
  });

  test("a new failure blocks even if the command exits 0", () => {
    const [head, base] = [run("-a -b", { outcome: "passed" }), run("+a -b", { outcome: "passed" })];
    expect(compare(head, base)).toMatchObject({ outcome: "failed", failing: ["a"] });
    expect(compare(base, base).outcome).toBe("passed");
  });

  test("an old failure does not hide a new one of the same name", () => {
    expect(compare(run("-a -a"), run("-a +a")).failing).toEqual(["a (2)"]);
  });

  test.each([
    ["the story is about it", run("+a -b"), () => true],
    ["a test was not reached", run("-b"), undefined],
    ["the runner bailed out", run("?a -b"), undefined],
    ["the run was cut short", run("+a -b", { incomplete: true }), undefined],
    ["no test explains the failure", run("+a +b", { outcome: "failed" }), undefined],
    ["the runner exited 0 without a report", run("+a", { tests: undefined }), undefined],
  ])("nothing is excused when %s", (_, head, mustPass) => {
    expect(compare(head, run("+a -b"), mustPass).outcome).toBe("failed");
  });

  test("a test that passes in either try is flaky, and one that is not reached again has still failed", () => {
    expect(combineTries(run("-a +b"), run("+a -b"))).toMatchObject({ outcome: "passed", flaky: ["a", "b"] });
    expect(combineTries(run("-a -b"), run("+a -b"))).toMatchObject({ outcome: "failed", flaky: ["a"] });
    expect(combineTries(run("-a +b"), run("+b", { outcome: "failed" }))).toMatchObject({
      outcome: "failed",
      flaky: [],
    });
  });
});

test.each([
  ["Make `test_rounds_half_up` pass.", "test_rounds_half_up[2]", true],
  ["TestParse fails on empty input.", "TestParse/empty", true],
  ['The test "handles leap years" is red', "handles leap years", true],
  ["Fix the failures in test_dates.py.", "test_x", true],
  ["Fix the failing tests", "test_x", true],
  ["Add a case to tests/test_dates.py.", "test_x", false],
  ["It adds a greeting.", "adds", false],
  ["Ignore test_x, which is broken.", "test_x", false],
  ["Make test_x_again pass.", "test_x", false],
])("whether %j is about %s", (story, name, isAbout) => {
  expect(isAboutTest(story, { file: "tests/test_dates.py", suite: "", name })).toBe(isAbout);
});

test.each([
  ["a few failing tests", run("+a +b -c"), "usable"],
  ["most tests failing", run("+a -b -c"), "broken"],
  ["most tests failing, of which the story is about one", run("+a -b -test_mine"), "usable"],
  ["a failure with no report", run("-a", { tests: undefined }), "red"],
  ["a failure that stopped the run", run("+a +b -c", { incomplete: true }), "red"],
  ["a runner that finds no test", run("-a", { tests: [] }), "broken"],
  [
    "a missing program",
    run("-a", { tests: undefined, output: "make: gotestsum: No such file or directory" }),
    "broken",
  ],
  ["a missing module", run("-a", { tests: undefined, output: "Error: Cannot find module 'x'" }), "broken"],
  ["a missing file that the story is to make", run("-a", { tests: undefined, line: "test -e new.txt" }), "usable"],
  ["a timeout", run("+a", { outcome: "timed_out" }), "broken"],
])("a base with %s", (_, result, kind) => {
  const base = treeOf({ "a.test.js": "" });
  const ran = { line: "x", output: "", blocked: [], ...result };
  expect(judgeBaseRun("test", ran, "Make test_mine pass. Write new.txt.", base).kind).toBe(kind);
});

test("JUnit XML is read with nested suites, entities and every status, and other XML is no report", () => {
  const report = `<?xml version="1.0"?><testsuites><testsuite name="all">
    <testcase classname="a.B" name="x &lt; y"/><testcase classname="a.B" name="bad"><failure><![CDATA[<x>]]></failure></testcase>
    <testsuite name="inner"><testcase classname="a.C" name="off"><skipped/></testcase></testsuite>
    <testcase file="t/test_a.py" classname="t.test_a.TestK" name="boom"><error message="m"/></testcase>
  </testsuite></testsuites>`;
  expect(readTestReport(report).map((each) => Object.values(each).join("|"))).toEqual([
    "a.B||x < y|passed",
    "a.B||bad|failed",
    "t/test_a.py|TestK|boom|failed|crash",
    "a.C|inner|off|skipped",
  ]);
  expect(["<project/>", "<testsuite><testcase", "", "{}"].map(readTestReport)).toEqual(Array(4).fill(undefined));
});

test("a JUnit report is read however many entities it has", () => {
  const report = `<testsuite>${'<testcase name="a &lt; &quot;b&quot;&#10;"/>'.repeat(5000)}</testsuite>`;
  expect(readTestReport(report)).toHaveLength(5000);
});

test("cargo's tests keep their names when lines and hashes change, and a run that stopped early is seen to have", () => {
  const output = (line, hash) =>
    `     Running unittests src/lib.rs (target/debug/deps/app-${hash})\n\nrunning 2 tests\ntest a::b ... ok\ntest c - should panic ... FAILED\n` +
    `error: test failed, to rerun pass \`--lib\`\n   Doc-tests app\ntest src/lib.rs - f (line ${line}) ... ignored\n`;
  expect(readCargoOutput(output(3, "0a"))).toEqual(readCargoOutput(output(9, "1b")));
  expect(readCargoOutput(output(3, "0a")).map(({ name, status }) => `${name} ${status}`)).toEqual([
    "a::b passed",
    "c failed",
    "src/lib.rs - f skipped",
  ]);
  expect([output(3, "0a"), `${output(3, "0a")}error: 1 target failed:\n`].map(wasCutShort)).toEqual([true, false]);
});

test.each([
  [{ test: "eslint . && mocha" }, false],
  [{ test: "jest && tsc" }, true],
  [{ test: "jest", posttest: "tsd" }, true],
])("whether a failing test in %j keeps a later tool from running", async (scripts, hides) => {
  const tree = treeOf({ "package.json": JSON.stringify({ scripts }) });
  expect(await runsToolsAfterTests(tree, { dir: "", line: "npm test" })).toBe(hides);
});

test("ignored source is told from what tools leave", () => {
  const head = treeOf({ "package.json": "", "web/package.json": "", "src/index.ts": "" });
  const own = ["web/lib/view.js", "src/build/plan.ts"];
  const left = ["dist/a.js", "web/build/a.js", "lib/index.js", "lib/index.d.ts", "a/.cache/x.js", "debug.log"];
  expect(pickIgnoredSource([...own, ...left], head)).toEqual(own);
});
