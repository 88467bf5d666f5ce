import { type Command, Option } from "commander";
import type { EvalClient } from "../../client/index.js";
import type { CaseKind } from "../../evals/rules/case.js";
import { EXIT } from "../../run/rules/endings.js";
import { setExitCode } from "../invocation.js";
import { answerAs } from "../output.js";
import { addExamples } from "../output-flags.js";
import { withClient } from "../run-command.js";
import { addCaseFlags, addEvalFlags, addHostFlags, createFollowOptions, type EvalFlags, readOptions } from "./flags.js";

type MeasureFlags = EvalFlags & { dryRun?: boolean; detach?: boolean };

export const MEASURES: Record<CaseKind, string> = {
  review: "measure how often the reviewers catch a known defect, and how often they object to the correct version",
  triage: "measure how well the agent tells valid pull request comments from mistaken ones",
  resolve: "measure how well the coder resolves merge conflicts",
};

export function addMeasures(evals: Command): void {
  for (const [kind, description] of Object.entries(MEASURES) as [CaseKind, string][]) {
    const command = addEvalFlags(evals.command(kind).description(description), [kind])
      .option(
        "--report-dir <DIR>",
        "write the samples and the report to this folder (default: a folder in the state directory)",
      )
      .option("--dry-run", "list the cases, samples and agents that would run, and spend nothing")
      .option("--detach", "return as soon as the eval is under way, and do not wait for it");
    addExamples(command, `story-develop eval ${kind} -k 3 --max-cost-usd 40`);
    command.action((flags: MeasureFlags) =>
      withClient(async ({ evals }) => measure(evals, kind, await readOptions(command, flags))),
    );
  }
}

async function measure(evals: EvalClient, kind: CaseKind, options: MeasureFlags): Promise<void> {
  const { describePreview, describeReport } = await import("./display.js");
  if (options.dryRun) {
    const preview = await evals.preview(kind, options);
    answerAs(options, preview, describePreview(preview));
    if (preview.problems.length > 0) setExitCode(EXIT.badInput);
  } else if (options.detach) {
    const started = await evals.start(kind, options);
    const message = `${started.id} is under way, in ${started.report_dir}. The same command without --detach follows it.`;
    answerAs(options, started, [message]);
  } else {
    const report = await evals.run(kind, { ...options, ...createFollowOptions() });
    answerAs(options, report, describeReport(report));
    setExitCode(report.exit_code);
  }
}

export function addMemory(evals: Command): void {
  const command = addEvalFlags(
    evals
      .command("memory")
      .description("run the review cases without their repository's lessons and with them, and compare the two"),
    ["review"],
  ).option("--report-dir <DIR>", "write the two reports to folders in this one");
  addExamples(command, "story-develop eval memory -k 3 --max-cost-usd 40");
  command.action(async (flags: EvalFlags) => {
    const options = { ...(await readOptions(command, flags)), ...createFollowOptions() };
    const comparison = await withClient(({ evals }) => evals.compareMemory(options));
    const { describeComparison } = await import("./display.js");
    answerAs(flags, comparison, [
      "Before is without lessons, and after is with them.",
      ...describeComparison(comparison),
    ]);
    setExitCode(comparison.dropped || comparison.pooled.length === 0 ? EXIT.failed : EXIT.succeeded);
  });
}

export function addValidate(evals: Command): void {
  const kind = new Option("--kind <KIND>", "check only cases of this kind; with --cases-dir the default is review");
  const command = evals
    .command("validate")
    .description("check that each case's tests pass, and that its hidden probes fail only on the defective version")
    .addOption(kind.choices(Object.keys(MEASURES)));
  addExamples(addHostFlags(addCaseFlags(command)), "story-develop eval validate --kind review");
  command.action(async (flags: EvalFlags & { kind?: CaseKind }) => {
    const options = { ...(await readOptions(command, flags)), ...createFollowOptions() };
    const validation = await withClient(({ evals }) => evals.validate(options));
    const lines = validation.cases.flatMap(({ name, kind, probes, problems }) => [
      `${problems.length > 0 ? "FAIL" : "ok  "}  ${kind}/${name}${probes === 0 && kind === "review" ? " (it has no probe)" : ""}`,
      ...problems.map((problem) => `      ${problem}`),
    ]);
    answerAs(flags, validation, lines);
    setExitCode(validation.exit_code);
  });
}
