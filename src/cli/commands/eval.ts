import type { Command } from "commander";
import { addGate } from "../evals/gate.js";
import { addMeasures, addValidate } from "../evals/measure.js";
import { addCompare, addFromFix, addRescore } from "../evals/reports.js";
import { addSchedule } from "../evals/schedule.js";
import { addExamples } from "../output-flags.js";

export function addEval(program: Command): void {
  const evals = program
    .command("eval")
    .description(
      "benchmark the checks, and the agents at review, comment triage and conflict resolution, on cases with known answers",
    );
  for (const add of [addMeasures, addGate, addRescore, addCompare, addSchedule, addFromFix, addValidate]) add(evals);
  addExamples(
    evals,
    "story-develop eval review --dry-run",
    "story-develop eval review --case ts-loan-renewal -k 3 --max-cost-usd 10",
  );
}
