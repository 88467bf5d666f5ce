import type { Command } from "commander";
import type { StatsOptions } from "../../client/index.js";
import { listPrRows, listReviewerRows, NO_STATS, STATS_NOTE } from "../../memory/rules/stats-table.js";
import { answerAs } from "../output.js";
import { addExamples, addHiddenFlags } from "../output-flags.js";
import { withClient } from "../run-command.js";
import { table } from "../table.js";

export function addStats(program: Command): void {
  const command = program
    .command("stats")
    .description("show how this host's PRs have ended and what they took, by repository, week and reviewer")
    .option("--repo <DIR>", "show only the repository of this checkout")
    .option("--since <WHEN>", "count only PRs that ended in this last period (such as 30d), or since this date")
    .option("--json", "print the report as JSON");
  addExamples(addHiddenFlags(command, "-c, --config <FILE>"), "story-develop stats --since 30d");
  command.action(async (flags: StatsOptions & { json?: boolean }) => {
    const report = await withClient((client) => client.stats(flags));
    const toLines = ([headings = [], ...rows]: string[][]) =>
      table([headings.map((heading) => heading.toUpperCase()), ...rows]);
    const lines = report.repositories.flatMap((stats) => [
      stats.repository,
      ...toLines(listPrRows(stats)),
      "",
      ...(stats.reviewers.length > 0 ? [...toLines(listReviewerRows(stats)), ""] : []),
    ]);
    answerAs(flags, report, [...lines, lines.length > 0 ? STATS_NOTE : NO_STATS]);
  });
}
