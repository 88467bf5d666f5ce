import { expect, test } from "vitest";
import { findCitationProblems } from "../../src/checks/rules/citations.js";
import { treeOf } from "../support/trees.js";

const tree = treeOf({
  "src/add.ts": "export function add() {}",
  "app/(shop)/[id] page.tsx": "",
  "test/add.test.ts":
    'describe("add", () => {\n  it("doesn\'t overflow (64 bits)", f);\n  it.each(rows)("adds %d and %d", f);\n  // it("is commented out", f);\n});',
  "tests/test_add.py": "class TestAdd:\n    def test_adds(self): ...\n",
  "add_test.go": "func TestAdd(t *testing.T) {}",
  "src/lib.rs": "#[test]\nfn adds() {}",
  "test/table.test.ts": 'it.each(["an empty list"])("%s", f);\ntest("returns null for a missing key", f);',
  "test/smoke.sh": "check greeting\n",
});
const problems = (evidence, cited = "none: nothing to run") =>
  findCitationProblems([{ id: "AC-1", verdict: "met", evidence, test: cited }], tree, treeOf({ "src/legacy.ts": "" }));

test.each([
  "src/add.ts",
  "src/add.ts:12-14",
  "`src/add.ts:add` does it, like Math.max.",
  "/workspace/src/add.ts#L1",
  "./src/add.ts.",
  "src/",
  "app/(shop)/[id] page.tsx:3",
  "src/add.ts:1, lib.rs:2",
  "src/add.ts:1 binds db.local:5432, as Node.js does",
  "src/legacy.ts is gone",
])("the evidence %j exists", async (evidence) => expect(await problems(evidence)).toEqual([]));

test.each([
  ["src/sum.ts:1", "src/sum.ts"],
  ["src/add.tsx", "src/add.tsx"],
  ["src/add.ts, src/retry.ts:retry", "src/retry.ts"],
  ["It is in src/add.ts", "It"],
  ["../etc/passwd", "../etc/passwd"],
  ["src/add.ts:1 and src/gone.ts:9", "src/gone.ts"],
])("the evidence %j is invented", async (evidence, path) =>
  expect(await problems(evidence)).toEqual([expect.stringContaining(`cites "${path}"`)]),
);

test.each([
  "test/add.test.ts::doesn't overflow (64 bits)",
  "`test/add.test.ts::add > adds 1 and 2`",
  'test/add.test.ts::"add doesn\'t overflow (64 bits)"',
  "tests/test_add.py::TestAdd::test_adds[1-2]",
  "add_test.go::TestAdd/negative_numbers",
  "src/lib.rs::tests::adds; add_test.go::TestAdd",
  "test/smoke.sh::greeting",
  "test/table.test.ts::an empty list",
  "tests/test_add.py::test_adds, TestAdd",
])("the test %j exists", async (cited) => expect(await problems("src/add.ts", cited)).toEqual([]));

test.each([
  ["test/sub.test.ts::subtracts", /not in the reviewed commit/],
  ["test/add.test.ts::rounds down", /has no such test/],
  ["test/add.test.ts::is commented out", /has no such test/],
  ["test/table.test.ts::totally invented", /has no such test/],
  ["test/table.test.ts::null", /has no such test/],
  ["src/add.ts::add", /has no such test/],
  ["tests/test_add.py::test_add", /has no such test/],
  ["src/lib.rs::adds, add_test.go::TestSub", /"TestSub"/],
  ["test/add.test.ts", /Write it as "path::name"/],
  ["nonexistent.test.ts::works", /not in the reviewed commit/],
])("the test %j is invented", async (cited, problem) =>
  expect(await problems("src/add.ts", cited)).toEqual([expect.stringMatching(problem)]),
);
