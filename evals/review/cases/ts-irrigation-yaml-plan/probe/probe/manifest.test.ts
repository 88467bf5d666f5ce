import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";

test("every package that src imports is a runtime dependency", () => {
  const { dependencies = {} } = JSON.parse(readFileSync("package.json", "utf8"));
  const packages = readdirSync("src")
    .flatMap((name) => [...readFileSync(`src/${name}`, "utf8").matchAll(/^import (?!type )[^;]*?"([^"]+)";/gm)])
    .map((match) => match[1])
    .filter((target) => !target.startsWith(".") && !target.startsWith("node:"));
  assert.ok(packages.includes("yaml"));
  assert.deepEqual(packages.filter((name) => !(name in dependencies)), []);
});
