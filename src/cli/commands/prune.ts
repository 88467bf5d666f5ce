import type { Command } from "commander";
import type { PrunedRun } from "../../client/index.js";
import { plural } from "../../lib/text.js";
import { EXIT } from "../../run/rules/endings.js";
import { setExitCode } from "../invocation.js";
import { answerAs } from "../output.js";
import { addExamples, addFormatFlags, addHiddenFlags, type OutputFlags } from "../output-flags.js";
import { withClient } from "../run-command.js";
import { table } from "../table.js";

export function addPrune(program: Command): void {
  const command = program
    .command("prune")
    .description("delete the directories of delivered, abandoned and redeveloped runs; their branches are kept")
    .argument("[run]", "prune only this run: its id or its task's id, or the start of either")
    .option("--dry-run", "show what would be deleted, and delete nothing");
  addExamples(addFormatFlags(addHiddenFlags(command, "-c, --config <FILE>")), "story-develop prune --dry-run");
  command.action(async (run: string | undefined, flags: OutputFlags & { dryRun?: boolean }) => {
    const rows = await withClient((client) => client.prune({ run, dryRun: flags.dryRun }));
    answerAs(flags, rows, describe(rows, flags.dryRun ? "would delete" : "deleted"));
    if (rows.some(({ error }) => error)) setExitCode(EXIT.failed);
  });
}

function describe(rows: PrunedRun[], verb: string): string[] {
  const megabytes = (bytes: number) => `${(bytes / 1024 ** 2).toFixed(1)} MB`;
  const deletedRuns = rows.filter(({ state, error }) => state === "finished" && !error);
  const lines = rows.map((row) => [
    deletedRuns.includes(row) ? verb : "kept",
    row.run_id,
    row.task_id,
    megabytes(row.size_bytes),
    row.error ? `could not be deleted: ${row.error}` : `${row.state}: ${row.reason}`,
  ]);
  const freed = megabytes(deletedRuns.reduce((sum, { size_bytes }) => sum + size_bytes, 0));
  return [...table(lines), `In all, ${verb} ${plural(deletedRuns.length, "run")}, ${freed}.`];
}
