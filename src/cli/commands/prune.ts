import type { Command } from "commander";
import type { PrunedRun } from "../../client/index.js";
import { plural } from "../../lib/text.js";
import { EXIT } from "../../run/rules/endings.js";
import { setExitCode } from "../invocation.js";
import { answer, answerJson } from "../output.js";
import { example } from "../output-flags.js";
import { addFormatFlags, type FormatFlags, withClient, withConfigFlag } from "../run-command.js";
import { table } from "../table.js";

export function addPrune(program: Command): void {
  const command = program
    .command("prune")
    .description("delete the directories of delivered, abandoned and redeveloped runs; their branches are kept")
    .argument("[run]", "only this one: a run id, a task id, or the start of one")
    .option("--dry-run", "say what would be deleted");
  example(addFormatFlags(withConfigFlag(command)), "story-develop prune --dry-run").action(
    (run: string | undefined, { json, dryRun }: FormatFlags & { dryRun?: boolean }) =>
      withClient(async (client) => {
        const rows = await client.prune({ run, dryRun });
        if (json) answerJson(rows);
        else answer(describe(rows, dryRun ? "would delete" : "deleted").join("\n"));
        if (rows.some(({ error }) => error)) setExitCode(EXIT.failed);
      }),
  );
}

function describe(rows: PrunedRun[], verb: string): string[] {
  const megabytes = (bytes: number) => `${(bytes / 1024 ** 2).toFixed(1)} MB`;
  const gone = rows.filter(({ state, error }) => state === "finished" && !error);
  const lines = rows.map((row) => [
    gone.includes(row) ? verb : "kept",
    row.run_id,
    row.task_id,
    megabytes(row.size_bytes),
    row.error ? `could not be deleted: ${row.error}` : `${row.state}: ${row.reason}`,
  ]);
  const freed = megabytes(gone.reduce((sum, { size_bytes }) => sum + size_bytes, 0));
  return [...table(lines), `In all, ${verb} ${plural(gone.length, "run")}, ${freed}.`];
}
