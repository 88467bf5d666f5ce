import type { Command } from "commander";
import { addMeasures, addValidate } from "../evals/measure.js";
import { addAdd, addCompare, addRescore } from "../evals/reports.js";
import { addSchedule } from "../evals/schedule.js";
import { example } from "../output-flags.js";

export function addEval(program: Command): void {
  const evals = program
    .command("eval")
    .description("measure the panel, triage and conflict resolution, on our cases or your own bugs");
  for (const add of [addMeasures, addRescore, addCompare, addSchedule, addAdd, addValidate]) add(evals);
  example(
    evals,
    "story-develop eval review --dry-run",
    "story-develop eval review --case ts-loan-renewal -k 3 --max-cost-usd 10",
  );
}
