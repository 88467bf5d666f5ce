import type { Command } from "commander";
import type { RescoreOptions } from "../../client/index.js";
import { ago, formatUsd, plural } from "../../lib/text.js";
import { setExitCode } from "../invocation.js";
import { answerAs } from "../output.js";
import { addExamples } from "../output-flags.js";
import { withClient } from "../run-command.js";
import { table } from "../table.js";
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

export function addList(evals: Command): void {
  const command = evals
    .command("list")
    .description("list this host's evals, newest first")
    .option("--json", "print them as JSON");
  addExamples(command, "story-develop eval list");
  command.action(async (flags: { json?: boolean }) => {
    const listed = await withClient(({ evals }) => evals.list());
    const rows = listed.map(({ id, kind, with_memory, status, cases, cost_usd, started_at, report_dir }) => [
      id,
      with_memory ? `${kind} with memory` : kind,
      status,
      String(cases),
      formatUsd(cost_usd),
      ago(started_at),
      report_dir,
    ]);
    const heading = ["EVAL", "KIND", "STATUS", "CASES", "COST", "STARTED", "REPORT"];
    answerAs(flags, listed, rows.length > 0 ? table([heading, ...rows]) : ["There are no evals."]);
  });
}

export function addPrune(evals: Command): void {
  const command = evals
    .command("prune")
    .description(
      "delete old evals and their reports from the state directory; a folder that --report-dir named is kept",
    )
    .argument("[id...]", "delete these evals, whatever their age")
    .option("--older-than <WHEN>", "delete the finished evals from before this long ago, or this date (default: 30d)")
    .option("--dry-run", "show what would be deleted, and delete nothing")
    .option("--json", "print the result as JSON");
  addExamples(command, "story-develop eval prune --older-than 7d --dry-run");
  command.action(async (ids: string[], flags: { olderThan?: string; dryRun?: boolean; json?: boolean }) => {
    const pruned = await withClient(({ evals }) => evals.prune({ ...flags, ids }));
    const verb = flags.dryRun ? "would delete" : "deleted";
    const total = `In all, ${verb} ${plural(pruned.filter(({ kept }) => !kept).length, "eval")}.`;
    answerAs(flags, pruned, [...table(pruned.map(({ id, kept }) => [kept ? "kept" : verb, id, kept ?? ""])), total]);
    if (ids.length > 0 && pruned.some(({ kept }) => kept)) setExitCode(1);
  });
}
