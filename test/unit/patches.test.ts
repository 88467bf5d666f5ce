import { expect, test } from "vitest";
import { findLeaksInPatch, takeFirst } from "../../src/git/patch-secrets.js";
import { parsePatchLines } from "../../src/lib/patch-lines.js";

test("a patch's lines are numbered, also when they look like headers or the patch is cut short", () => {
  const patch =
    "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1,2 +1,2 @@ top\n same\r\n--- old\n\\ No newline at end of file\n+++ new\n" +
    "@@ -9,5 +9,5 @@\n cut\n";
  expect(parsePatchLines(patch)).toEqual([
    { kind: "hunk", text: "@@ -1,2 +1,2 @@ top" },
    { kind: "same", text: "same", before: 1, after: 1 },
    { kind: "removed", text: "-- old", before: 2 },
    { kind: "added", text: "++ new", after: 2 },
    { kind: "hunk", text: "@@ -9,5 +9,5 @@" },
    { kind: "same", text: "cut", before: 9, after: 9 },
  ]);
});

test.each([
  ["src/key", "diff --git a/src/key b/src/key"],
  ["x b/fixtures/key", "diff --git a/x b/fixtures/key b/x b/fixtures/key"],
  ['x b/fixtures/\\"key', 'diff --git "a/x b/fixtures/\\"key" "b/x b/fixtures/\\"key"'],
  ["x b/fixtures/key", "diff --git a/old b/x b/fixtures/key\nrename from old\nrename to x b/fixtures/key"],
])("a credential in %j is reported at that path, and so cannot pass for a fixture", async (path, header) => {
  const secret = "made-up-value-1234";
  async function* patch() {
    yield `${header}\n@@ -0,0 +3 @@\n+${secret}\n`;
  }
  expect(await takeFirst(findLeaksInPatch(patch(), [secret]))).toMatchObject({ path, line: 3 });
});
