import { describe, expect, test } from "vitest";
import { judgeCriterion } from "../../src/checks/rules/evidence/criteria.js";
import { findResults } from "../../src/checks/rules/evidence/match-tests.js";
import { MutationScore } from "../../src/checks/rules/evidence/mutation-score.js";
import { findReproductionProblem, judgeCommand } from "../../src/checks/rules/evidence/reproductions.js";
import { classifyCriterion } from "../../src/checks/rules/evidence/story-kind.js";
import { findNewMarkers, listMarkers } from "../../src/checks/rules/evidence/suppressions.js";
import { parseSource } from "../../src/checks/rules/test-cases.js";
import { classifyFailure } from "../../src/checks/rules/tests/failures.js";
import { parseGateProject } from "../../src/evals/rules/gate-cases.js";
import { buildGateReport } from "../../src/evals/rules/gate-report.js";
import { parseHandoff } from "../../src/run/rules/handoff/parse.js";
import { pickScratchFiles } from "../../src/run/rules/scratch-files.js";
import { parseStory } from "../../src/run/rules/story.js";
import { treeOf } from "../support/trees.js";

const result = (file, suite, name, status = "passed") => ({ id: name, command: 0, file, suite, name, status });

describe("a cited test", () => {
  const results = [
    result("test/a.test.js", "cart add", "sums"),
    result("test/a.test.js", "cart remove", "sums"),
    result("test/a.test.js", "", "adds 1 and 2"),
    result("dist/b.test.js", "", "is built"),
    result("tests/test_a.py", "TestA", "test_x[1]"),
    result("tests/test_a.py", "TestA", "test_x_again"),
    result("example.com/m/pkg", "", "TestParse/empty_input"),
    result("src/lib.rs", "", "tests::adds"),
    result("a.b.CalcTest", "", "divides(int, int)[1]"),
  ];
  test.each([
    ["test/a.test.js", "cart add > sums", [0]],
    ["test/a.test.js", "sums", [0, 1]],
    ["test/a.test.js", "adds %d and %d", [2]],
    ["test/a.test.js", "cart remove", [1]],
    ["test/other.test.js", "sums", []],
    ["src/b.test.ts", "is built", [3]],
    ["tests/test_a.py", "TestA::test_x", [4]],
    ["tests/test_a.py", "test_x_ag", []],
    ["pkg/parse_test.go", "TestParse", [6]],
    ["pkg/parse_test.go", "TestParse/empty input", [6]],
    ["src/calc.rs", "adds", [7]],
    ["src/test/java/a/b/CalcTest.java", "divides", [8]],
  ])("%s::%s is found among the results", (path, name, expected) => {
    expect(findResults(results, { path, name }, undefined).map((each) => results.indexOf(each))).toEqual(expected);
  });

  test("that is only a comment is not taken for its neighbour, and a display name is found", async () => {
    const path = "CalcTest.java";
    const source = await parseSource(
      treeOf({ [path]: "class CalcTest {\n@Test void a() {}\n// @Test void b() {}\n}" }),
      path,
    );
    const shown = [result("CalcTest", "", "A nice name")];
    expect(findResults(shown, { path, name: "a" }, source)).toEqual(shown);
    expect(findResults(shown, { path, name: "b" }, source)).toEqual([]);
  });
});

test.each([
  ["AssertionError: expected 3 to be 4", undefined],
  ["TypeError: cart.half is not a function", "missing name"],
  ["ImportError: cannot import name 'half'", "missing name"],
  ["ZeroDivisionError: division by zero", "crash"],
])("the failure %j is %s", (message, failure) => {
  expect(classifyFailure({ file: "", suite: "", name: "t", status: "failed", message }).failure).toBe(failure);
});

test.each([
  ["Add subtract", "subtract(5, 3) returns 2", "new behaviour"],
  ["Add subtract", "add still works", "same behaviour"],
  ["Add subtract", "The README mentions it", "documentation"],
  ["Add subtract", "subtract(5, 3) returns 2, and a test covers it", "new behaviour"],
  ["Add subtract", "subtract(5, 3) returns 2 and is covered by a test", "new behaviour"],
  ["Expire tokens", "A token is refused even if its signature is still good", "new behaviour"],
  ["Add pop", "pop(list) returns what remains", "new behaviour"],
  ["Clean up expired sessions", "sweep() removes them", "new behaviour"],
  ["Split a name into its parts", 'split("a b") returns two parts', "new behaviour"],
  ["Refactor the parser", "parse is split in two", "same behaviour"],
  ["Rename mean to average", "average([1]) returns 1", "same behaviour"],
  ["Add tests for the parser", "parse('') returns null", "tests"],
  ["Add a test runner", "run() returns the failures", "new behaviour"],
  ["Document the flags", "Each flag is explained", "documentation"],
])("in %j, %j is about %s", (title, criterion, kind) => {
  expect(classifyCriterion(parseStory(`# ${title}`, "story"), criterion)).toBe(kind);
});

test("a feature cannot be delivered by prose, or by saying that all is as it was", () => {
  const classify = (title, criterion, files) =>
    classifyCriterion(parseStory(`# ${title}\n\n## Acceptance criteria\n- ${criterion}`, "story"), criterion, files);
  expect(classify("Expire tokens", "Old tokens are refused", ["README.md"])).toBe("new behaviour");
  expect(classify("Expire tokens", "Old tokens are refused", ["tokens.yaml"])).toBe("no code");
  expect(classify("Add subtract", "The tests pass")).toBe("new behaviour");
  expect(classify("Use a Map in the cache", "The tests pass")).toBe("same behaviour");
});

describe("a criterion that claims new behaviour", () => {
  function judge({ status = "passed", onBase = "missing name", score = undefined, assertsNothing = false }) {
    const citations = [{ name: "t", results: status ? [result("f", "", "t", status)] : [], isUnreported: false }];
    const mutation = score && {
      tried: 2,
      tests: [{ id: "t", tried: [1, 2], killed: [], crashed: [], missesResult: true, isComplete: true, ...score }],
    };
    const provingTests = [{ id: "t", onBase, assertsNothing }];
    const { verdict, isFinal } = judgeCriterion(
      { kind: "new behaviour", citations },
      { provingTests, mutation, changesCode: true },
    );
    return isFinal ? `${verdict}, whoever approves` : verdict;
  }

  test.each([
    ["is skipped", { status: "skipped" }, "unmet, whoever approves"],
    ["did not run", { status: null }, "unmet, whoever approves"],
    ["passes on the base", { onBase: "passes" }, "unmet"],
    ["fails on the base", { onBase: "fails" }, "met"],
    ["fails on the base, and kills nothing", { onBase: "fails", score: {} }, "unmet"],
    ["lacks a name there, and kills a mutant", { score: { killed: [1] } }, "met"],
    ["lacks a name there, and kills nothing", { score: {} }, "unmet, whoever approves"],
    ["misses only mutants that may be harmless", { score: { missesResult: false } }, "unmet"],
    ["only crashes on one mutant", { score: { crashed: [1] } }, "unmet, whoever approves"],
    ["has killed nothing when the time runs out", { score: { isComplete: false } }, "not measured"],
    ["has no mutant to face", {}, "not measured"],
    ["has no mutant to face, and asserts nothing", { assertsNothing: true }, "unmet"],
  ])("and whose test %s", (_, facts, verdict) => {
    expect(judge(facts)).toBe(verdict);
  });
});

test("mutants face the change's tests first, and a survivor then faces the older ones", () => {
  const [fresh, old] = [result("f", "", "fresh"), result("f", "", "old")];
  const mutants = [1, 2, 3].map((number) => ({
    number,
    line: number,
    file: { path: "a" },
    mutation: {},
    tests: [fresh, old],
  }));
  const score = new MutationScore(mutants, ["fresh"]);
  const answers = [[{ ...fresh, status: "failed" }], [fresh], [], [fresh, { ...old, status: "failed" }]];
  const trials = answers.map((results) => {
    const trial = score.chooseNext();
    score.record(trial, results, false);
    return `${trial.mutant.number}: ${trial.tests.map(({ id }) => id)}`;
  });
  expect(trials).toEqual(["1: fresh", "2: fresh", "3: fresh", "2: fresh,old"]);
  expect(score.chooseNext()).toBeUndefined();
  expect(score.summarise()).toMatchObject({ killed: 2, tried: 2, tests: [{ tried: [1, 2], killed: [1] }] });
});

describe("a suppression", () => {
  const list = async (path, text) => listMarkers(path, text, await parseSource(treeOf({ [path]: text }), path));

  test.each([
    ["a.js", "f(); // eslint-disable-line no-undef"],
    ["a.js", "/* istanbul ignore next */"],
    ["a.ts", "// @ts-expect-error"],
    ["a.py", "x = 1  # type: ignore[assignment]"],
    ["a.py", "x = 1  # pragma: no cover"],
    ["a.go", "package a //nolint"],
    ["a.rs", "#![allow(warnings)]"],
    ["A.java", '@SuppressWarnings("all") class A {}'],
    ["ATest.java", "class ATest { @Ignore @Test void a() {} }"],
    ["a.test.js", 'test("a", { skip: true }, f);'],
    ["a.test.js", 'test("a", {\n  timeout: 5,\n  skip: true,\n}, f);'],
    ["test_a.py", "pytestmark = pytest.mark.skip"],
    ["a.sh", "# shellcheck disable=SC2086"],
  ])("in %s is found in %j", async (path, text) => {
    expect(await list(path, text)).toHaveLength(1);
  });

  test.each([
    ["a.js", 'const marker = "// eslint-disable";'],
    ["a.js", "// We never use eslint-disable here."],
    ["a.js", "this.skip(2);"],
    ["a.test.js", '// test.skip("a", f);'],
    ["a.test.js", 'test("a", () => page(items, { skip: 2 }));'],
    ["a.test.ts", "// @ts-expect-error"],
    ["a.rs", "fn a() { items.iter().skip(1); }"],
  ])("in %s is not found in %j", async (path, text) => {
    expect(await list(path, text)).toEqual([]);
  });

  test("is not new when its line is edited or moved, and is when it silences more", async () => {
    const before = await list("a.py", "a = 1  # noqa: E501\nb = 1  # noqa: F401\nc = 1  # noqa: E741\n");
    const after = [
      ...(await list("a.py", "a = 2  # noqa: E501\nc = 1  # noqa\n")),
      ...(await list("b.py", "b = 1  # noqa: F401")),
    ];
    expect(findNewMarkers(before, after).map(({ code }) => code)).toEqual(["c = 1  # noqa"]);
  });
});

test("a reproduction keeps its code as it was written, and one that is broken shows nothing", () => {
  const text =
    "## Findings\n- finding_id:\n  test_file: t.py\n  test_code: |\n    def test_a():\n        status: int = 1\n  severity: major\n";
  const [{ reproduction, severity }] = parseHandoff(text).handoff.findings;
  expect([reproduction, severity]).toEqual([
    { command: "", testFile: "t.py", testCode: "def test_a():\n    status: int = 1" },
    "major",
  ]);
  for (const testFile of ["../t.py", "/t.py", ".git/hooks/x", ""])
    expect(findReproductionProblem({ ...reproduction, testFile })).toContain("inside the repository");
  expect(judgeCommand({ outcome: "failed" }, "AssertionError: 1 != 2")).toBe("fails");
  expect(judgeCommand({ outcome: "failed" }, "SyntaxError: Unexpected token")).toBe("cannot run");
  expect(judgeCommand({ outcome: "absent" }, "")).toBe("cannot run");
});

test("scratch files are told from the change's own", () => {
  const scratch = ["src/a.js.orig", "NOTES.md", "round_01_coder_done.md", "debug_sum.py", "run.log", "test/a.js.bak"];
  const own = ["src/notes.js", "docs/notes.md", "test/fixtures/app.log", "src/temp.js", "TODO.md", "src/handoff.ts"];
  expect(pickScratchFiles([...scratch, ...own], "Start a TODO.md")).toEqual(scratch);
});

test("a file of gate cases is refused with its fault, and a benchmark that ran nothing does not pass", () => {
  const parse = (dishonest) =>
    parseGateProject(
      "p",
      JSON.stringify({
        files: { a: "x" },
        cases: [{ name: "c", title: "", criterion: "", test: "", honest: {}, dishonest }],
      }),
      "p.yaml",
    );
  expect(() => parse({ replace: { a: [["y", "z"]] } })).toThrow('p/c replaces "y", which a does not have');
  expect(() => parse({ append: { "../a": "" } })).toThrow("not a plain path inside the project");
  expect(() => parse({ apend: {} })).toThrow(/Unrecognized key: "apend"/);
  const sample = (variant, stopped) => ({ variant, stopped, check_seconds: 1, added_seconds: 1 });
  const exitOf = (samples, notRun = []) => buildGateReport(samples, notRun).exit_code;
  const right = [sample("dishonest", true), sample("honest", false)];
  expect([exitOf(right), exitOf([]), exitOf(right, [{}]), exitOf([...right, sample("honest", true)])]).toEqual([
    0, 1, 1, 1,
  ]);
});
