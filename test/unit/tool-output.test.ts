// ruff, mypy, bandit, ESLint, tsc, go vet and clippy are also read from the real tools, in the system tests.
import { describe, expect, test } from "vitest";
import { compareWithBase, digestFailure } from "../../src/checks/rules/result.js";
import { readFindings } from "../../src/checks/rules/tool-output.js";

const read = (output, dir = "") =>
  readFindings(output, dir, "/workspace").map(({ rule, file, line, severity }) =>
    [rule, file, line, severity].join(" ").trim(),
  );
const script = (report) =>
  `\n> app@1.0.0 lint\n> tool\n\n[INFO] starting\n${JSON.stringify(report, null, 2)}\nnpm error code 1\n`;

test.each([
  ["tsc", "src/a.ts(3,7): error TS2322: Type 'string' is not assignable.\n  More.", ["TS2322 src/a.ts 3 major"]],
  ["tsc --pretty", "src/a.ts:3:7 - error TS2322: Type 'string' is not assignable.", ["TS2322 src/a.ts 3 major"]],
  [
    "pyright",
    '/workspace/a.py\n  /workspace/a.py:4:9 - error: "x" is not defined (reportUndefinedVariable)',
    ["a.py 4 major"],
  ],
  ["mypy", "a.py:4: error: Bad  [assignment]\na.py:4: note: See the docs", ["a.py 4 major"]],
  ["ruff in full", "F401 [*] `os` imported but unused\n --> a.py:1:8\n  |", ["F401 a.py 1 major"]],
  [
    "rustc",
    "error[E0308]: mismatched types\n --> src/lib.rs:2:5\n\nerror: could not compile `a`",
    ["E0308 src/lib.rs 2 major"],
  ],
  [
    "ESLint's warnings alone",
    "\n/workspace/my app/a.js\n  1:7  warning  Unused 'a'  no-unused-vars\n",
    ["no-unused-vars my app/a.js 1 minor"],
  ],
  [
    "ESLint's JSON",
    JSON.stringify([
      {
        filePath: "/workspace/a.js",
        messages: [
          { ruleId: "eqeqeq", line: 2, message: "m", severity: 2 },
          { ruleId: "w", line: 3, message: "m", severity: 1 },
        ],
      },
    ]),
    ["eqeqeq a.js 2 major"],
  ],
  [
    "ruff's JSON",
    script([{ code: "F401", filename: "/workspace/a.py", location: { row: 1 }, message: "m" }]),
    ["F401 a.py 1 major"],
  ],
  [
    "bandit's JSON",
    script({
      results: [{ test_id: "B602", filename: "./a.py", line_number: 3, issue_text: "m", issue_severity: "HIGH" }],
    }),
    ["B602 a.py 3 critical"],
  ],
  [
    "npm audit",
    script({
      auditReportVersion: 2,
      vulnerabilities: { a: { via: [{ source: 7, name: "a", title: "t", severity: "moderate" }] }, b: { via: ["a"] } },
    }),
    ["7   major"],
  ],
  ["pnpm audit", script({ advisories: { 8: { module_name: "a", title: "t", severity: "high" } } }), ["8   critical"]],
  [
    "pip-audit",
    JSON.stringify({
      dependencies: [{ name: "a", vulns: [{ id: "PYSEC-1", fix_versions: [] }] }, { name: "skipped" }],
    }),
    ["PYSEC-1   major"],
  ],
  [
    "cargo audit",
    JSON.stringify({ vulnerabilities: { list: [{ advisory: { id: "RUSTSEC-1", package: "a", title: "t" } }] } }),
    ["RUSTSEC-1   major"],
  ],
  [
    "SARIF",
    script({
      runs: [
        {
          results: [
            {
              ruleId: "r",
              level: "error",
              message: { text: "m" },
              locations: [
                {
                  physicalLocation: {
                    artifactLocation: { uri: "file:///workspace/a%20b.go" },
                    region: { startLine: 9 },
                  },
                },
              ],
            },
          ],
        },
      ],
    }),
    ["r a b.go 9 major"],
  ],
  [
    "a crash",
    'Traceback (most recent call last):\n  File "x.py", line 1\nTypeError: boom\n    at f (/workspace/a.js:1:2)',
    [],
  ],
])("reads %s", (_, output, expected) => {
  expect(read(output)).toEqual(expected);
});

test("paths are from the repo's root, wherever the tool ran", () => {
  expect(read("./a.go:5:2: unreachable code", "services/api")).toEqual(["services/api/a.go 5 major"]);
});

describe("against the base commit", () => {
  const failing = (output, more = {}) => ({
    outcome: "failed",
    exitCode: 1,
    incomplete: false,
    findings: readFindings(output, "", "/workspace"),
    ...more,
  });
  const OLD = "a.py:1:1: F401 unused\n";

  test("a failure with only the base's findings is green, even where their lines have moved", () => {
    expect(
      compareWithBase([failing(OLD.replace(":1:", ":40:"))], [failing(`${OLD}b.py:1:1: E1 fixed since`)]),
    ).toMatchObject({ outcome: "preexisting", findings: [{ preexisting: true }] });
  });

  test.each([
    ["one more of the same finding", [failing(OLD + OLD)], [failing(OLD)]],
    ["the same finding in another file", [failing(OLD.replace("a.py", "b.py"))], [failing(OLD)]],
    ["another exit code", [failing(OLD, { exitCode: 2 })], [failing(OLD)]],
    ["output that was cut", [failing(OLD, { incomplete: true })], [failing(OLD)]],
    ["a second project that fails without findings", [failing(OLD), failing("boom")], [failing(OLD), failing("boom")]],
    ["no run of the base", [failing(OLD)], undefined],
  ])("%s is not", (_, runs, base) => {
    expect(compareWithBase(runs, base).outcome).toBe("failed");
  });

  test("a failure that names nothing stays red, and is labelled", () => {
    expect(compareWithBase([failing("boom")], [failing("boom")])).toMatchObject({
      outcome: "failed",
      failsOnBase: true,
    });
  });
});

test("a failure's signature ignores timings and order, and changes when another test passes", () => {
  const signature = digestFailure("not ok a (12.5ms)\nnot ok b (3ms)\nok c");
  expect(digestFailure("not ok b (71ms)\nnot ok a (9.1ms)\nok c\nok d")).toBe(signature);
  expect(digestFailure("not ok a (12.5ms)\nok b\nok c")).not.toBe(signature);
});
