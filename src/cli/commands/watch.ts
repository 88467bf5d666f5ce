import type { Command } from "commander";
import { addPrFlags, PR_HELP, readJobOptions } from "../job-flags.js";
import { answerAs } from "../output.js";
import { addExamples, type OutputFlags } from "../output-flags.js";
import { withClient } from "../run-command.js";
import { table } from "../table.js";

export function addWatch(program: Command): void {
  const command = program
    .command("watch")
    .description(
      "keep a pull request mergeable and answer its comments until it is merged, or list those being watched",
    )
    .argument("[pr]", `${PR_HELP}; watching one again resets its budget of fixes`)
    .option("--stop", "stop watching the pull request")
    .option("--json", "print the result as JSON");
  addExamples(addPrFlags(command), "story-develop watch 142", "story-develop watch");

  command.action(async (target: string | undefined, flags: OutputFlags & { stop?: boolean }) => {
    if (target === undefined) return flags.stop ? command.error("error: --stop needs a PR.") : listWatches(flags);
    const options = await readJobOptions(command, target);
    const report = await withClient(({ pr }) => (flags.stop ? pr.unwatch(options) : pr.watch(options)));
    answerAs(flags, report, [flags.stop ? `${report.pr_url} is no longer watched.` : `Watching ${report.pr_url}.`]);
  });
}

async function listWatches(flags: OutputFlags): Promise<void> {
  const watches = await withClient(({ pr }) => pr.watches());
  const rows = watches.map(({ pr_url, state, fixes, detail }) => [pr_url, state, String(fixes), detail]);
  answerAs(flags, watches, rows.length > 0 ? table([["PR", "STATE", "FIXES", ""], ...rows]) : ["No PR is watched."]);
}
