import { type Command, Option } from "commander";
import type { CaseKind } from "../../evals/rules/case.js";
import { plural } from "../../lib/text.js";
import { EXIT } from "../../run/rules/endings.js";
import { setExitCode } from "../invocation.js";
import { answerAs } from "../output.js";
import { example } from "../output-flags.js";
import { withClient } from "../run-command.js";
import { addCaseFlags, addEvalFlags, addHostFlags, type EvalFlags, following, readOptions } from "./flags.js";

export const MEASURES: Record<CaseKind, string> = {
  review: "measure the panel on seeded defects and their clean twins",
  triage: "measure how a PR's comments are sorted",
  resolve: "measure how merge conflicts are resolved",
};

export function addMeasures(evals: Command): void {
  for (const [kind, description] of Object.entries(MEASURES) as [CaseKind, string][]) {
    const command = addEvalFlags(evals.command(kind).description(description), [kind])
      .option("--report-dir <DIR>", "where the samples and the report go (default: the state directory)")
      .option("--dry-run", "build the cases and count the samples; spend nothing")
      .option("--detach", "return once it is under way");
    example(command, `story-develop eval ${kind} -k 3 --max-cost-usd 40`).action(
      (flags: EvalFlags & { dryRun?: boolean; detach?: boolean }) =>
        withClient(async ({ evals }) => {
          const options = await readOptions(command, flags);
          if (flags.dryRun) {
            const preview = await evals.preview(kind, options);
            const { cases, cases_dir, samples, agents, problems } = preview;
            const sum = `${plural(cases.length, "case")} of ${cases_dir} would take ${plural(samples, "sample")}.`;
            if (problems.length > 0) setExitCode(EXIT.badInput);
            return answerAs(flags, preview, [
              ...cases,
              sum,
              ...agents,
              ...problems.map((problem) => `It could not start: ${problem}`),
            ]);
          }
          if (flags.detach) {
            const begun = await evals.start(kind, options);
            return answerAs(flags, begun, [
              `${begun.id} is under way, in ${begun.report_dir}. The same command without --detach follows it.`,
            ]);
          }
          const report = await evals.run(kind, { ...options, ...following() });
          answerAs(flags, report, (await import("./display.js")).describeReport(report));
          setExitCode(report.exit_code);
        }),
    );
  }
}

export function addValidate(evals: Command): void {
  const command = addCaseFlags(
    evals
      .command("validate")
      .description("check that the cases' tests pass, and that their probes tell right from wrong"),
  ).addOption(
    new Option("--kind <KIND>", "only cases of this kind (with --cases-dir: review)").choices(Object.keys(MEASURES)),
  );
  example(addHostFlags(command), "story-develop eval validate --kind review").action(
    (flags: EvalFlags & { kind?: CaseKind }) =>
      withClient(async ({ evals }) => {
        const validation = await evals.validate({ ...(await readOptions(command, flags)), ...following() });
        const lines = validation.cases.flatMap(({ name, kind, probes, problems }) => [
          `${problems.length > 0 ? "FAIL" : "ok  "}  ${kind}/${name}${probes === 0 && kind === "review" ? " (it has no probe)" : ""}`,
          ...problems.map((problem) => `      ${problem}`),
        ]);
        answerAs(flags, validation, lines);
        setExitCode(validation.exit_code);
      }),
  );
}
