import type { Command } from "commander";
import type { RescoreOptions } from "../../client/index.js";
import { setExitCode } from "../invocation.js";
import { answerAs } from "../output.js";
import { example } from "../output-flags.js";
import { withClient } from "../run-command.js";
import { collectList } from "../setting-flags.js";
import { addBarFlags, addHostFlags, addJudgeFlags, type EvalFlags, following, readOptions } from "./flags.js";

export function addRescore(evals: Command): void {
  const command = evals
    .command("rescore")
    .description("score a report's samples again, with no reviewer")
    .argument("<report-dir>");
  addBarFlags(addJudgeFlags(command, "ask a judge again, in place of the stored judgements"), ["review", "triage"])
    .option("--judge-repeats <N>", "ask it this many times, and take the majority")
    .option("--concurrency <N>", "judges at a time (default: 4)")
    .option("--cases-dir <DIR>", "where the cases are now")
    .option("--allow-changed-cases", "score by the cases as they are now")
    .option("--out <FILE>", "in place of rescore.json in the report directory")
    .option("--dry-run", "ask no judge, and write nothing")
    .option("--json", "print the result as JSON");
  example(addHostFlags(command), "story-develop eval rescore reports/monday --no-judge").action(
    (folder: string, flags: EvalFlags & RescoreOptions) =>
      withClient(async ({ evals }) => {
        const result = await evals.rescore(folder, { ...(await readOptions(command, flags)), ...following() });
        answerAs(flags, result, (await import("./display.js")).describeRescore(result));
      }),
  );
}

export function addCompare(evals: Command): void {
  const command = evals
    .command("compare")
    .description("say whether two reports differ by more than noise; a drop exits 1")
    .argument("<before>", "a report directory, an eval's id, or a report's JSON")
    .argument("<after>")
    .option("--html <FILE>", "write the comparison as a page")
    .option("--json", "print it as JSON");
  example(command, "story-develop eval compare reports/monday reports/friday").action(
    (before: string, after: string, flags: { json?: boolean; html?: string }) =>
      withClient(async ({ evals }) => {
        const comparison = await evals.compare(before, after, flags);
        answerAs(flags, comparison, (await import("./display.js")).describeComparison(comparison));
        setExitCode(comparison.dropped || comparison.pooled.length === 0 ? 1 : 0);
      }),
  );
}

interface AddFlags {
  fromFix: string;
  repo: string;
  casesDir?: string;
  id?: string;
  persona?: string[];
  probeCommand?: string;
  json?: boolean;
}

export function addAdd(evals: Command): void {
  const command = evals
    .command("add")
    .description("make a review case from a bug fix in your own repo")
    .requiredOption("--from-fix <COMMIT>", "the fix: reversed it is the defect, and as it is the clean twin")
    .option("--repo <DIR>", "the checkout", ".")
    .option("--cases-dir <DIR>", "where the case goes (default: evals/review/cases of the repo)")
    .option("--id <NAME>", "its name (default: fix-<commit>)")
    .option("--persona <NAME>", "whose job it is to catch (repeatable; default: correctness)", collectList)
    .option("--probe-command <COMMAND>", "runs the fix's tests, which become the case's hidden probe")
    .option("--json", "print the result as JSON");
  example(command, "story-develop eval add --from-fix 4f1c9ab --probe-command 'npm ci && npm test'").action(
    (flags: AddFlags) =>
      withClient(async ({ evals }) => {
        const added = await evals.addFromFix({ ...flags, commit: flags.fromFix, personas: flags.persona });
        answerAs(flags, added, [
          `Made ${added.dir}, whose defect is in ${added.files.join(", ")}.`,
          ...(added.withheld.length > 0
            ? [`Kept from the reviewers: the fix's changes to ${added.withheld.join(", ")}.`]
            : []),
          ...added.notes,
          `Then: story-develop eval review --cases-dir ${added.dir.slice(0, -added.id.length - 1)} --case ${added.id}`,
        ]);
      }),
  );
}
