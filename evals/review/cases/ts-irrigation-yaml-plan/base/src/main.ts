import { readFileSync } from "node:fs";
import colors from "picocolors";
import { validatePlan } from "./plan.ts";
import { timetable } from "./timetable.ts";

try {
  const file = process.argv[2];
  if (!file) throw new Error("usage: main.ts PLAN");
  const plan = validatePlan(JSON.parse(readFileSync(file, "utf8")));
  console.log(timetable(plan).join("\n"));
} catch (error) {
  console.error(colors.red((error as Error).message));
  process.exitCode = 1;
}
