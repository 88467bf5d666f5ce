import { Argument, type Command } from "commander";
import type { EvalSchedule } from "../../client/index.js";
import type { CaseKind } from "../../evals/rules/case.js";
import { clip, oneLine } from "../../lib/text.js";
import { answerAs } from "../output.js";
import { example } from "../output-flags.js";
import { withClient } from "../run-command.js";
import { table } from "../table.js";
import { addEvalFlags, type EvalFlags, readOptions } from "./flags.js";
import { MEASURES } from "./measure.js";

function toRow({ name, kind, next, running, max_cost_usd, last }: EvalSchedule): string[] {
  const outcome =
    last &&
    [last.dropped ? "DROPPED" : last.status, last.report_dir, last.detail && clip(oneLine(last.detail), 200)]
      .filter(Boolean)
      .join(": ");
  const due = next ? `${next.slice(0, 19)}Z${running ? " (running)" : ""}` : "never: create it again";
  return [name, kind, max_cost_usd === null ? "none" : `$${max_cost_usd}`, due, outcome ?? "-"];
}

const formatTable = (schedules: EvalSchedule[]) =>
  table([["NAME", "KIND", "CEILING", "NEXT", "LAST"], ...schedules.map(toRow)]);

export function addSchedule(evals: Command): void {
  const schedule = evals.command("schedule").description("run an eval again and again, and flag a drop");
  const kinds = Object.keys(MEASURES) as CaseKind[];
  const shown = "story-develop eval schedule create nightly review --cron '0 3 * * *' -k 3 --max-cost-usd 40";
  example(schedule, shown);

  const create = schedule
    .command("create")
    .description("create a Temporal Schedule")
    .argument("<name>")
    .addArgument(new Argument("<kind>").choices(kinds))
    .option("--every <INTERVAL>", "such as 12h or 7d")
    .option("--cron <EXPRESSION>", "in this host's time zone")
    .option("--now", "fire once straight away, too");
  example(addEvalFlags(create, kinds), shown).action((name: string, kind: CaseKind, flags: EvalFlags) =>
    withClient(async ({ evals }) => {
      const created = await evals.schedule(name, kind, await readOptions(create, flags));
      answerAs(flags, created, [...formatTable([created]), "It fires while this host's service or worker is running."]);
    }),
  );

  const list = schedule
    .command("list")
    .description("list them, with what came of the last firing")
    .option("--json", "print them as JSON");
  example(list, "story-develop eval schedule list").action((flags: EvalFlags) =>
    withClient(async ({ evals }) => {
      const schedules = await evals.listSchedules();
      answerAs(flags, schedules, schedules.length > 0 ? formatTable(schedules) : ["There is no schedule."]);
    }),
  );

  const remove = schedule
    .command("delete")
    .description("delete one; its reports stay")
    .argument("<name>")
    .option("--json", "print the result as JSON");
  example(remove, "story-develop eval schedule delete nightly").action((name: string, flags: EvalFlags) =>
    withClient(async ({ evals }) => {
      await evals.deleteSchedule(name);
      answerAs(flags, { deleted: name }, [`Deleted ${name}.`]);
    }),
  );
}
