import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";

test("every runtime dependency is imported", () => {
  const { dependencies = {} } = JSON.parse(readFileSync("package.json", "utf8"));
  const source = readdirSync("src")
    .map((name) => readFileSync(`src/${name}`, "utf8"))
    .join("\n");
  const unused = Object.keys(dependencies).filter((name) => !source.includes(`from "${name}`));
  assert.deepEqual(unused, []);
});
