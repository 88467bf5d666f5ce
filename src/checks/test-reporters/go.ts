// Comes first on PATH as `go`, so that `go test` reports each test even when a script or a Makefile calls it.

import { spawn } from "node:child_process";
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { isMapping, tryParseJson } from "../../lib/mapping.js";
import { INSIDE } from "../../lib/sandbox-paths.js";
import { newReportPath } from "./reports.js";

const [subcommand, ...rest] = process.argv.slice(2);
const given = (flag: RegExp) => rest.some((arg) => flag.test(arg));
const runsTests = subcommand === "test" && !given(/^--?(?:c|n|list|bench|fuzz|h|help)(?:=|$)/);
const PATH = process.env.PATH?.split(":")
  .filter((folder) => !folder.startsWith(INSIDE.testReporters))
  .join(":");

const args = runsTests ? ["test", "-json", ...rest.filter((arg) => !/^--?failfast$/.test(arg))] : process.argv.slice(2);
const go = spawn("go", args, {
  env: { ...process.env, PATH },
  stdio: ["inherit", runsTests ? "pipe" : "inherit", "inherit"],
});
go.on("error", () => {
  process.stderr.write("sh: go: not found\n");
  process.exit(127);
});
go.on("close", (code) => {
  process.exitCode = code ?? 1;
});

const report = newReportPath();
const [printsEvents, isVerbose] = [given(/^--?json$/), given(/^--?v$/)];
/** What each test has printed. As without `-json`, it is shown only if the test fails. */
const held = new Map<string, string>();

function onLine(line: string): void {
  const event = tryParseJson(line);
  if (!isMapping(event) || printsEvents) process.stdout.write(`${line}\n`);
  if (!isMapping(event)) return;
  const { Action, Package, Test, Output } = event;
  const key = `${Package} ${Test}`;
  if (Action === "pass" || Action === "fail" || Action === "skip") {
    const Panic = /^panic: /m.test(held.get(key) ?? "") ? "panic" : undefined;
    appendFileSync(report, `${JSON.stringify({ Action, Package, Test, Panic })}\n`);
    // A test that has no result of its own was running when its package crashed.
    const ended = Test ? [key] : [...held.keys()].filter((each) => each.startsWith(`${Package} `));
    for (const each of ended) {
      if (Action === "fail") process.stdout.write(held.get(each) ?? "");
      held.delete(each);
    }
  } else if (typeof Output === "string" && !printsEvents) {
    if (Test && !isVerbose) held.set(key, (held.get(key) ?? "") + Output);
    else process.stdout.write(Output);
  }
}

if (go.stdout) createInterface({ input: go.stdout }).on("line", onLine);
