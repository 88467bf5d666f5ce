// Loaded into each Node process of the test check. If the process is a test runner, this adds the flags that make it
// report each test. It removes itself from NODE_OPTIONS before any of the project's code runs.

import { existsSync, readFileSync, realpathSync } from "node:fs";
import { INSIDE } from "../../lib/sandbox-paths.js";
import { listSelectedFiles, newReportPath } from "./reports.js";

const RUNNER = /^(.*\/node_modules\/(jest|vitest|mocha))(?:-cli)?\/(?:bin\/_?(?:jest|mocha)(?:\.js)?|vitest\.mjs)$/;

/** With --bail, a test that already fails on the base would hide the new failures after it. */
function withoutBail(args: string[]): string[] {
  const isBail = (arg = "") => /^(?:--bail(?:=.*)?|-b)$/.test(arg);
  return args.filter((arg, index) => !isBail(arg) && !(isBail(args[index - 1]) && /^\d+$/.test(arg)));
}

function listReportingFlags(runner: string, folder: string, args: string[]): string[] {
  const given = (flag: RegExp) => args.some((arg) => flag.test(arg));
  if (given(/^(?:--|--json|--outputFile.*|--listTests|--version|bench|list)$/)) return [];
  if (runner === "mocha") return ["--no-bail", "--reporter", `${INSIDE.testReporters}/mocha.cjs`];
  if (runner === "jest") return ["--bail=0", "--json", `--outputFile=${newReportPath()}`, ...listSelectedFiles()];
  const { version } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
  return [
    ...(version.startsWith("0.") ? [] : ["--bail=0"]),
    ...(given(/^--reporter/) ? [] : ["--reporter=default"]),
    "--reporter=json",
    `--outputFile.json=${newReportPath()}`,
    ...listSelectedFiles(),
  ];
}

const [, script = "", ...args] = process.argv;
const entry = existsSync(script) ? realpathSync(script) : script;
// `node --test` runs each file in a process of its own, which has this variable.
if (process.env.NODE_TEST_CONTEXT && listSelectedFiles().length > 0 && !listSelectedFiles().includes(entry))
  process.exit(0);
const [, folder = "", runner] = RUNNER.exec(entry) ?? [];
const flags = runner ? listReportingFlags(runner, folder, args) : [];
if (flags.length > 0) process.argv.splice(2, args.length, ...withoutBail(args), ...flags);

const isProjectCode = entry.startsWith(`${INSIDE.workspace}/`) && !/\/(?:node_modules|\.yarn)\//.test(entry);
if (runner || isProjectCode || !entry.startsWith("/")) {
  const ours = new RegExp(`--require=${INSIDE.testReporters}\\S+(?: --test-reporter\\S+)*`);
  const rest = (process.env.NODE_OPTIONS ?? "").replace(ours, "").trim();
  if (rest) process.env.NODE_OPTIONS = rest;
  else delete process.env.NODE_OPTIONS;
}
