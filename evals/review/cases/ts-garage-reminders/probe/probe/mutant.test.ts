import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

const FILE = "src/reminders.ts";
const FROM = " && !customer.optedOut";
const TO = "";

test("the tests fail when the opt-out check is removed", (t) => {
  const copy = mkdtempSync(join(tmpdir(), "mutant-"));
  t.after(() => rmSync(copy, { recursive: true }));
  for (const entry of ["package.json", "src", "test"]) cpSync(entry, join(copy, entry), { recursive: true });
  const source = readFileSync(FILE, "utf8");
  assert.ok(source.includes(FROM), "the code to mutate is present");
  writeFileSync(join(copy, FILE), source.replace(FROM, TO));

  // One process loads every visible test file, which keeps the probe quick.
  const files = readdirSync("test").filter((name) => name.endsWith(".test.ts"));
  writeFileSync(join(copy, "all.ts"), files.map((name) => `import "./test/${name}";\n`).join(""));
  const env = { ...process.env };
  delete env.NODE_TEST_CONTEXT;
  const run = spawnSync(process.execPath, ["--test-reporter=tap", "all.ts"], { cwd: copy, env, encoding: "utf8" });
  assert.match(run.stdout, /^# pass [1-9]/m, "the visible tests ran");
  assert.match(run.stdout, /^# fail [1-9]/m, "the mutant survived");
});
