import type { Command } from "commander";
import type { SpendReport, SpendRow } from "../../client/index.js";
import { clip, formatCost, formatUsd, plural, toOneLine } from "../../lib/text.js";
import { answerAs } from "../output.js";
import { addExamples } from "../output-flags.js";
import { withClient } from "../run-command.js";
import { table } from "../table.js";

const MAX_ROWS = 15;

export function addSpend(program: Command): void {
  const command = program
    .command("spend")
    .description("show what this host has spent, by day, repository, story, role and model")
    .option("--since <WHEN>", "count only spending in this last period (such as 24h or 7d), or since this date")
    .option("-c, --config <FILE>", "the host config file (TOML)")
    .option("--json", "print the report as JSON, with every row and its token counts");
  addExamples(command, "story-develop spend --since 7d");
  command.action(async (flags: { since?: string; config?: string; json?: boolean }) => {
    const report = await withClient((client) => client.spend(flags));
    answerAs(flags, report, describe(report));
  });
}

function describe(report: SpendReport): string[] {
  const { total_usd, last_24_hours_usd, host_ceiling_usd, usd_per_merged_pr, merged_prs } = report;
  const ceiling = host_ceiling_usd === null ? "with no ceiling" : `of a ceiling of ${formatUsd(host_ceiling_usd)}`;
  const perMergedPr =
    usd_per_merged_pr === null
      ? "none has been merged"
      : `${formatUsd(usd_per_merged_pr)}, over ${plural(merged_prs.length, "merged PR")}`;
  return [
    ...table([
      ["total", describeCost({ ...report, usd: total_usd })],
      ["last 24 hours", `${formatUsd(last_24_hours_usd)}, ${ceiling}`],
      ["per merged PR", perMergedPr],
    ]),
    ...describeRows("DAY", report.by_day.toReversed()),
    ...describeRows("REPOSITORY", report.by_repository),
    ...describeRows("STORY", report.by_story),
    ...describeRows("ROLE", report.by_role),
    ...describeRows("MODEL", report.by_model),
    ...describeRows("MERGED PR", merged_prs),
  ];
}

function describeRows(heading: string, rows: readonly SpendRow[]): string[] {
  if (rows.length === 0) return [];
  const cells = rows.slice(0, MAX_ROWS).map((row) => [clip(toOneLine(row.name), 70), describeCost(row)]);
  const more = rows.length > MAX_ROWS ? [`and ${rows.length - MAX_ROWS} more, which --json lists`] : [];
  return ["", ...table([[heading, "COST"], ...cells]), ...more];
}

function describeCost({ usd, estimated, list_price_equivalent }: Omit<SpendRow, "name">): string {
  return formatCost({ usd, estimated, subscription: list_price_equivalent });
}
