import { isUnder } from "../../lib/file-tree.js";
import { takeLastLines } from "../../lib/text.js";
import { searchSource } from "../../syntax/parser-process.js";
import type { SourceTree } from "../../syntax/rules/search.js";
import type { CheckInput } from "../check.js";
import { findVirtualenvs } from "../ecosystems/index.js";
import type { Check } from "../rules/checks.js";
import { findResults } from "../rules/evidence/match-tests.js";
import { findReproductionProblem, judgeAddedTests, judgeCommand } from "../rules/evidence/reproductions.js";
import type { Reproduction, ReproductionRun } from "../rules/evidence/schema.js";
import { parseSource } from "../rules/test-cases.js";
import { findTestCheck, nameJobs, runOnce } from "./test-runs.js";

type Target = Pick<CheckInput, "context" | "round" | "commit" | "files">;

/** Runs a reviewer's reproduction on a clean copy of a commit. A test with no command runs with the project's tests. */
export async function reproduce(target: Target, reproduction: Reproduction): Promise<ReproductionRun> {
  const { context, commit } = target;
  const { command, testFile, testCode } = reproduction;
  const problem = findReproductionProblem(reproduction);
  if (problem) return { result: "cannot run", output: problem };
  const check = chooseCheck(target, reproduction);
  if (check.commands.length === 0)
    return { result: "cannot run", output: "No test command covers that file. Give a command in reproduce." };

  const batch = await runOnce(target, check, commit, {
    name: nameJobs(context, "reproduction", await context.repo.resolveTree(commit), command, testFile, testCode),
    edits: new Map(testCode ? [[testFile, `${testCode}\n`]] : []),
  });
  const [run] = batch?.runs ?? [];
  if (!batch || !run) return { result: "cannot run", output: "The dependencies could not be installed." };
  const output = takeLastLines(batch.tail);
  if (command || !batch.runs.some(({ tests }) => tests)) return { result: judgeCommand(run, batch.output), output };

  const source = await parseSource(toTree(testFile, testCode), testFile);
  const results = batch.runs.flatMap(({ tests = [] }) => tests);
  const own = (source?.tests ?? []).flatMap(({ name }) => findResults(results, { path: testFile, name }, source));
  return { result: judgeAddedTests(own), output };
}

function chooseCheck({ context }: Target, { command, testFile }: Reproduction): Check {
  const bin = [...findVirtualenvs(context.plan.setup.commands), "node_modules/.bin"];
  const own = findTestCheck(context)?.commands.filter(({ dir }) => isUnder(testFile, dir)) ?? [];
  return {
    // Only the test check collects each test's result.
    name: command ? "reproductions" : "test",
    required: true,
    stage: "evidence",
    source: "built-in",
    commands: command ? [{ dir: "", line: command, bin }] : own,
  };
}

function toTree(path: string, text: string): SourceTree {
  return {
    paths: [path],
    has: (other) => other === path,
    text: async () => text,
    search: (_, rules) => searchSource(path, text, rules),
  };
}
