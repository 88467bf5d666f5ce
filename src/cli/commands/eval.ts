import type { Command } from "commander";
import { addCaseCommand } from "../evals/add-case.js";
import { addGate } from "../evals/gate.js";
import { addMeasures, addMemory, addValidate } from "../evals/measure.js";
import { addCompare, addList, addPrune, addRescore } from "../evals/reports.js";
import { addSchedule } from "../evals/schedule.js";
import { addExamples } from "../output-flags.js";

export function addEval(program: Command): void {
  const evals = program
    .command("eval")
    .description(
      "benchmark the checks, and the agents at review, comment triage and conflict resolution, on cases with known answers",
    );
  const commands = [
    addMeasures,
    addMemory,
    addGate,
    addRescore,
    addCompare,
    addList,
    addPrune,
    addSchedule,
    addCaseCommand,
    addValidate,
  ];
  for (const add of commands) add(evals);
  addExamples(
    evals,
    "story-develop eval review --dry-run",
    "story-develop eval review --case ts-loan-renewal -k 3 --max-cost-usd 10",
  );
}
