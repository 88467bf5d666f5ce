import type { CommandRun } from "../result.js";
import { WHOLE } from "../tests/reports.js";
import type { Reproduction, ReproductionRun } from "./schema.js";

/** Output which shows that the reproduction itself is broken, and says nothing about the change. */
const IS_BROKEN = new RegExp(
  [
    String.raw`^\W*(?:SyntaxError|IndentationError|ModuleNotFoundError)\b(?!.*JSON)|: syntax error\b`,
    String.raw`Cannot find (?:module|package)|can't open file|Could not find '|\/tmp\/\S+.*No such file`,
    String.raw`\[(?:build|setup) failed\]|^error: could not compile|COMPILATION ERROR|Compilation failed`,
    "no tests ran|No tests? (?:files )?found|file or directory not found",
  ].join("|"),
  "m",
);

/** Why a reproduction cannot be run as it is written, if it cannot. */
export function findReproductionProblem({ testFile, testCode }: Reproduction): string | undefined {
  if (!testCode) return undefined;
  const isInside = /^[\w@.-]+(?:\/[\w@.-]+)*$/.test(testFile) && !/(?:^|\/)(?:\.\.?|\.git)(?:\/|$)/.test(testFile);
  return isInside ? undefined : "test_code needs a test_file: a plain path inside the repository.";
}

/** Judges a reviewer's own command by its exit code. */
export function judgeCommand({ outcome }: CommandRun, output: string): ReproductionRun["result"] {
  if (outcome === "passed") return "passes";
  // The fault may be that the code never finishes.
  if (outcome === "timed_out") return "fails";
  return outcome === "failed" && !IS_BROKEN.test(output) ? "fails" : "cannot run";
}

/** Judges a test that was run with the whole suite. `own` are the results of its file. */
export function judgeAddedTests(own: NonNullable<CommandRun["tests"]>): ReproductionRun["result"] {
  const ran = own.filter(({ name, status }) => name !== WHOLE && status !== "skipped");
  if (ran.length === 0) return "cannot run";
  return ran.some(({ status }) => status === "failed") ? "fails" : "passes";
}
