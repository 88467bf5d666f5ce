import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { getPackageFile } from "../../src/host/package.js";
import { searchSource } from "../../src/syntax/parser-process.js";

const CALLS = { calls: { pattern: "$NAME(1)" } };

async function expectParserWorks() {
  const text = '"é😀"; add(1)';
  const { calls } = await searchSource("a.ts", text, CALLS);
  expect(calls.map(({ captures: { NAME } }) => text.slice(NAME.start, NAME.end))).toEqual(["add"]);
}

test("files that are searched at the same time each get their own answer", async () => {
  const found = await Promise.all([0, 1, 2, 3].map((count) => searchSource("a.py", "add(1)\n".repeat(count), CALLS)));
  expect(found.map(({ calls }) => calls.length)).toEqual([0, 1, 2, 3]);
  expect(await searchSource("a.rb", "add(1)", CALLS)).toBeUndefined();
});

test("a file that crashes the parser is unreadable, and the next one is read", async () => {
  const nested = Array.from({ length: 640 }, (_, depth) => `${" ".repeat(depth)}if a:\n`).join("");
  expect(await searchSource("a.py", `${nested}${" ".repeat(3000)}'a'`, CALLS)).toBeUndefined();
  await expectParserWorks();
});

test("so is a file that stalls it", async () => {
  expect(await searchSource("a.js", "/* ".repeat(600_000), CALLS, 300)).toBeUndefined();
  await expectParserWorks();
});

test("a rule that is not valid is an error, and does not pass for an unreadable file", async () => {
  await expect(searchSource("a.go", "", { any: { kind: "no_such_kind" } })).rejects.toThrow(/parser failed on a\.go/);
  await expectParserWorks();
});

test("no bundle loads the parser", () => {
  const bundles = readdirSync(getPackageFile("dist/bundled"), { recursive: true })
    .filter((name) => /\.c?js$/.test(name))
    .map((name) => `dist/bundled/${name}`);
  expect(bundles).toContain("dist/bundled/cli/main.js");
  const loadsParser = (path) => readFileSync(getPackageFile(path), "utf8").includes("@ast-grep/");
  expect([...bundles, "dist/workflows.bundle.js", "dist/syntax/parser.js"].filter(loadsParser)).toEqual([
    "dist/syntax/parser.js",
  ]);
});
