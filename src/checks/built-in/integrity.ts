import type { CheckInput, CheckOutput } from "../check.js";
import { editsFiles } from "../rules/checks.js";
import { findWeakenings } from "../rules/integrity/index.js";
import { toNewFindings } from "../rules/result.js";

/** Fails a change that weakens its own tests or checks. It only reads the two commits, so it needs no sandbox. */
export async function run(input: CheckInput): Promise<CheckOutput> {
  const commands = input.context.plan.checks.flatMap((check) => (editsFiles(check) ? [] : check.commands));
  const findings = toNewFindings(await findWeakenings(input, commands));
  if (findings.length === 0) return { outcome: "passed" };
  return { outcome: "failed", note: "the change weakens how it is judged", findings };
}
