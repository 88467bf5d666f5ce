import { dirname } from "node:path";
import type { Command } from "commander";
import type { FixOptions, RescoreOptions } from "../../client/index.js";
import { setExitCode } from "../invocation.js";
import { answerAs } from "../output.js";
import { addExamples } from "../output-flags.js";
import { withClient } from "../run-command.js";
import { collectList } from "../setting-flags.js";
import {
  addHostFlags,
  addJudgeFlags,
  addLimitFlags,
  createFollowOptions,
  type EvalFlags,
  readOptions,
} from "./flags.js";

export function addRescore(evals: Command): void {
  const command = evals
    .command("rescore")
    .description("score the samples of an earlier eval again, without running the reviewers")
    .argument("<report-dir>", "the earlier eval's report directory");
  addLimitFlags(addJudgeFlags(command, "ask a judge again instead of using the stored judgements"), [
    "review",
    "triage",
  ])
    .option("--judge-repeats <N>", "ask the judge this many times about each sample, and take the majority")
    .option("--concurrency <N>", "how many judges to run at the same time (default: 4)")
    .option("--cases-dir <DIR>", "the folder of cases, if it has moved since the eval ran")
    .option("--allow-changed-cases", "accept cases that have changed since the eval ran, and score by their new form")
    .option("--out <FILE>", "write the result to this file (default: rescore.json in the report directory)")
    .option("--dry-run", "print the scores without asking a judge or writing a file")
    .option("--json", "print the result as JSON");
  addExamples(addHostFlags(command), "story-develop eval rescore reports/monday --no-judge");
  command.action(async (folder: string, flags: EvalFlags & RescoreOptions) => {
    const options = { ...(await readOptions(command, flags)), ...createFollowOptions() };
    const result = await withClient(({ evals }) => evals.rescore(folder, options));
    answerAs(flags, result, (await import("./display.js")).describeRescore(result));
  });
}

export function addCompare(evals: Command): void {
  const command = evals
    .command("compare")
    .description("test whether two evals differ by more than chance; exit 1 if the second is worse")
    .argument("<before>", "the first eval: its report directory, its id, or its report's JSON file")
    .argument("<after>", "the second eval, named in the same way")
    .option("--html <FILE>", "also write the comparison to this file as a web page")
    .option("--json", "print the comparison as JSON");
  addExamples(command, "story-develop eval compare reports/monday reports/friday");
  command.action(async (before: string, after: string, flags: { json?: boolean; html?: string }) => {
    const comparison = await withClient(({ evals }) => evals.compare(before, after, flags));
    answerAs(flags, comparison, (await import("./display.js")).describeComparison(comparison));
    setExitCode(comparison.dropped || comparison.pooled.length === 0 ? 1 : 0);
  });
}

export function addFromFix(evals: Command): void {
  const command = evals
    .command("add")
    .description("make a review case from a bug fix in your own repository")
    .requiredOption("--from-fix <COMMIT>", "the commit that fixed the bug; undoing it gives the case's defect")
    .option("--repo <DIR>", "the git checkout that has the commit", ".")
    .option("--cases-dir <DIR>", "the folder to put the case in (default: evals/review/cases in the checkout)")
    .option("--id <NAME>", "the case's name (default: fix-<commit>)")
    .option(
      "--persona <NAME>",
      "a reviewer who should catch the defect (repeatable; default: correctness)",
      collectList,
    )
    .option("--probe-command <COMMAND>", "a command that runs the fix's tests, which become the case's hidden probe")
    .option("--json", "print the result as JSON");
  addExamples(command, "story-develop eval add --from-fix 4f1c9ab --probe-command 'npm ci && npm test'");
  command.action(async (flags: FixOptions & { fromFix: string; persona?: string[]; json?: boolean }) => {
    const options = { ...flags, commit: flags.fromFix, personas: flags.persona };
    const added = await withClient(({ evals }) => evals.addFromFix(options));
    const { id, dir, files, withheld, notes } = added;
    answerAs(flags, added, [
      `Made ${dir}, whose defect is in ${files.join(", ")}.`,
      ...(withheld.length > 0 ? [`Kept from the reviewers: the fix's changes to ${withheld.join(", ")}.`] : []),
      ...notes,
      `Then: story-develop eval review --cases-dir ${dirname(dir)} --case ${id}`,
    ]);
  });
}
