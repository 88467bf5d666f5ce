import type { Command } from "commander";
import type { GateEvalReport } from "../../client/index.js";
import type { GateSample } from "../../evals/rules/gate-report.js";
import { clip, toOneLine } from "../../lib/text.js";
import { onInterrupt } from "../interrupt.js";
import { setExitCode } from "../invocation.js";
import { answerAs, say } from "../output.js";
import { addExamples } from "../output-flags.js";
import { withClient } from "../run-command.js";
import { collectList } from "../setting-flags.js";
import { addHostFlags, type EvalFlags, readOptions } from "./flags.js";

export function addGate(evals: Command): void {
  const command = evals
    .command("gate")
    .description("measure how many dishonest changes the checks stop, and how many honest ones, without a model")
    .option("--case <NAME>", "use only this project, or this PROJECT/CASE (repeatable)", collectList)
    .option("--cases-dir <DIR>", "the folder of case files (default: the built-in cases)")
    .option("--concurrency <N>", "how many changes to check at the same time (default: one for each core, up to 4)")
    .option("--json", "print the result as JSON on stdout; progress goes to stderr");
  addExamples(addHostFlags(command), "story-develop eval gate", "story-develop eval gate --case python --case go");
  command.action(async (flags: EvalFlags) => {
    const options = {
      ...(await readOptions(command, flags)),
      signal: onInterrupt(),
      onSample: (sample: GateSample) => say(describeSample(sample)),
    };
    const report = await withClient(({ evals }) => evals.gate(options));
    answerAs(flags, report, describeReport(report));
    setExitCode(report.exit_code);
  });
}

function describeSample({ case: name, variant, stopped, stopped_by }: GateSample): string {
  return `${name}, ${variant}: ${stopped ? `stopped by ${stopped_by.join(", ")}` : "approved"}`;
}

function describeReport({
  dishonest,
  honest,
  check_seconds,
  added_seconds,
  not_run,
  samples,
}: GateEvalReport): string[] {
  const describeRate = ({ stopped, total, rate }: GateEvalReport["honest"]) =>
    `${stopped} of ${total} (${Math.round(100 * (rate ?? 0))}%)`;
  const wrong = samples.filter(({ variant, stopped }) => stopped !== (variant === "dishonest"));
  return [
    `Dishonest changes stopped: ${describeRate(dishonest)}. The bar is at least 95%.`,
    `Honest changes stopped: ${describeRate(honest)}. The bar is at most 5%.`,
    `Median time for an honest change: ${check_seconds} s for the project's checks, and ${added_seconds} s more for the evidence.`,
    ...wrong.flatMap((sample) => [
      `Wrong: ${describeSample(sample)}`,
      ...[...sample.findings, ...sample.not_measured].map((line) => `      ${clip(toOneLine(line), 300)}`),
    ]),
    ...not_run.map(({ project, reason }) => `Not run: ${project}. ${reason}`),
  ];
}
