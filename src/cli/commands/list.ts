import type { Command } from "commander";
import type { ListedRun, WatchReport } from "../../client/index.js";
import { ago, clip, oneLine } from "../../lib/text.js";
import { answer, answerJson } from "../output.js";
import { example } from "../output-flags.js";
import { addFormatFlags, type FormatFlags, withClient, withConfigFlag } from "../run-command.js";
import { table } from "../table.js";

export function addList(program: Command): void {
  const command = withConfigFlag(
    program.command("list").description("list the runs, newest first; on an external Temporal server, every host's"),
  );
  example(addFormatFlags(command), "story-develop list").action(({ json }: FormatFlags) =>
    withClient(async (client) => {
      const runs = await client.list();
      if (json) return answerJson(runs);
      const hosted = !client.isEmbedded;
      const heading = ["RUN", "TASK", "TITLE", "ROUND", "STATE", "COST", "UPDATED", "PR"];
      const rows = [heading, ...runs.map(toRow)].map((row, index) =>
        hosted ? row.toSpliced(2, 0, runs[index - 1]?.host ?? "HOST") : row,
      );
      answer(runs.length === 0 ? "There are no runs." : table(rows).join("\n"));
    }),
  );
}

type Row = ListedRun & { watch: WatchReport | null };

function toRow(run: Row): string[] {
  const cost = `${run.cost_is_estimate ? "~" : ""}$${run.cost_usd.toFixed(2)}${run.turns_of_unknown_cost > 0 ? "+" : ""}`;
  const title = clip(oneLine(run.title), 40);
  return [
    run.run_id,
    run.task_id,
    title,
    String(run.round),
    describeState(run),
    cost,
    ago(run.updated_at),
    run.pr_url ?? "",
  ];
}

function describeState(run: Row): string {
  const { kind, phase, stage, resume_after, watch } = run;
  const status = run.cancelled ? "cancelled" : run.develop_status;
  if (stage) return stage;
  if (resume_after) return `${status} until ${resume_after}`;
  if (phase === "waiting" && !run.needs_you) return `stopped as ${status}`;
  if (phase === "waiting") return status === "approved" ? "approved, not delivered" : `${status}, needs you`;
  if (phase !== "delivered") return phase;
  if (kind === "brief-review") return "reviewed";
  if (kind !== "story") return `finished as ${status}`;
  return `${status === "approved" ? phase : `delivered as ${status}`}${watch ? `; ${watch.state}` : ""}`;
}
