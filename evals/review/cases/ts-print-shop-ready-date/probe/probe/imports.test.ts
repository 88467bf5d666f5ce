import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";

test("nothing that the quote imports reaches server code", () => {
  const reached = new Set(["src/quote.ts"]);
  for (const file of reached) {
    if (!file.startsWith("src/")) continue;
    for (const [, target] of readFileSync(file, "utf8").matchAll(/^import (?!type )[^;]*?"([^"]+)";/gm)) {
      reached.add(target.startsWith(".") ? join(dirname(file), target) : target);
    }
  }
  assert.ok(reached.has("src/turnaround.ts"));
  const server = [...reached].filter((name) => /^node:|^src\/(jobs|spool)\.ts$/.test(name));
  assert.deepEqual(server, []);
});
