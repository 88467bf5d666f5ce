import type { Command } from "commander";
import type { ListedRun } from "../../client/index.js";
import type { WatchReport } from "../../client/watch-client.js";
import { ago, clip, toOneLine } from "../../lib/text.js";
import { drawEpic } from "../epic-summary.js";
import { answer, answerJson } from "../output.js";
import { addExamples, addFormatFlags, addHiddenFlags, type OutputFlags } from "../output-flags.js";
import { withClient } from "../run-command.js";
import { table } from "../table.js";

export function addList(program: Command): void {
  const command = program
    .command("list")
    .description(
      "list the epics as trees, and the other runs, newest first; with an external Temporal server, list those of every host",
    );
  addExamples(addFormatFlags(addHiddenFlags(command, "-c, --config <FILE>")), "story-develop list");
  command.action((flags: OutputFlags) =>
    withClient(async (client) => {
      const runs = await client.list();
      const heading = ["RUN", "TASK", "HOST", "TITLE", "ROUND", "STATE", "COST", "UPDATED", "PR"];
      const withoutHost = (row: string[]) => row.toSpliced(heading.indexOf("HOST"), 1);
      if (flags.json) return answerJson(runs);
      const epics = await client.epics.list();
      const inTrees = new Set(epics.flatMap(({ stories }) => stories.map(({ run_id }) => run_id)));
      const others = runs.filter(({ run_id }) => !inTrees.has(run_id));
      const rows = [heading, ...others.map(toRow)];
      const blocks = [
        ...epics.map(drawEpic),
        ...(others.length > 0 ? [table(client.isEmbedded ? rows.map(withoutHost) : rows)] : []),
      ];
      answer(blocks.map((lines) => lines.join("\n")).join("\n\n") || "There are no runs.");
    }),
  );
}

type Row = ListedRun & { watch: WatchReport | null };

function toRow(run: Row): string[] {
  const cost = `${run.cost_is_estimate ? "~" : ""}$${run.cost_usd.toFixed(2)}${run.turns_of_unknown_cost > 0 ? "+" : ""}`;
  return [
    run.run_id,
    run.task_id,
    run.host,
    clip(toOneLine(run.title), 40),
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
  if (kind === "split") return "planned";
  if (kind === "librarian") return "learned";
  if (kind !== "story") return `finished as ${status}`;
  return `${status === "approved" ? phase : `delivered as ${status}`}${watch ? `; ${watch.state}` : ""}`;
}
