import { type Command, Option } from "commander";
import type { DeliverOptions, DeliveryPreview, GateReport, JobReport, Settings } from "../../client/index.js";
import { InputError } from "../../lib/errors.js";
import { elsewhere } from "../elsewhere.js";
import type { CommandBehavior } from "../follow.js";
import { setExitCode } from "../invocation.js";
import { answer, answerJson } from "../output.js";
import { addOutputFlags, example, type OutputFlags } from "../output-flags.js";
import { refusingWith, runCommand, runNamedBy, withClient } from "../run-command.js";

/** lithos-loom's: `refused` wrote nothing, and `partial` has done, or may have done, some of it. */
const EXIT = { done: 0, refused: 1, partial: 2 };

interface DeliverFlags extends OutputFlags, Omit<DeliverOptions, "openPr"> {
  pr: boolean;
  dryRun?: boolean;
  converge?: boolean;
  acFile?: string;
  profile?: Settings["profile"];
  config?: string;
}

export function addDeliver(program: Command): void {
  const about = "push a stopped run's branch as it is, and open or adopt its PR";
  const command = runCommand(program, "deliver", about, { namedBy: ["story", "branch"] })
    .option("--base <BRANCH>", "open the PR against this branch")
    .option("--no-gate", "leave the PR unwatched and, on a tracker, raise no PR gate")
    .option("--no-pr", "accept it as a local branch; push nothing")
    .option("--dry-run", "say what would be pushed and opened")
    .addOption(new Option("--converge", "then converge the PR").conflicts(["detach", "pr"]))
    .option("--ac-file <FILE>", "for --converge: criteria in place of the story's")
    .option("-p, --profile <NAME>", "for --converge: the review profile");
  example(addOutputFlags(command), "story-develop deliver 3f9a1c07 --dry-run");

  command.action(async (_: unknown, flags: DeliverFlags) => {
    if (flags.acFile !== undefined && !flags.converge) command.error("error: --ac-file is for --converge.");
    const options = { openPr: flags.pr, base: flags.base, gate: flags.gate };
    const name = runNamedBy(command);
    const isRemote = await elsewhere(name, flags, {
      act(fleet, run) {
        if (flags.converge) throw new InputError(`--converge works only on ${run.host}, which has the run.`);
        return fleet.signal(run, "deliver", { open_pr: flags.pr, base: flags.base, gate: flags.gate });
      },
      follows: true,
      hopesFor: "delivered",
      refused: EXIT.refused,
    });
    if (!isRemote) await (flags.dryRun ? preview : deliver)(name, options, flags);
  });
}

function preview(name: string, options: DeliverOptions, flags: DeliverFlags): Promise<void> {
  return refusingWith(EXIT.refused, flags, () =>
    withClient(async (client) => {
      const preview = await client.previewDelivery(name, options);
      if (flags.json) answerJson(preview);
      else answer(describe(preview));
      if (preview.push === "refused") setExitCode(EXIT.refused);
    }),
  );
}

async function deliver(name: string, options: DeliverOptions, flags: DeliverFlags): Promise<void> {
  const [{ follow }, { toDeliveryReport }, { describeConverge }] = await Promise.all([
    import("../follow.js"),
    import("../../client/index.js"),
    import("../job-summary.js"),
  ]);
  let converged: JobReport<"converge"> | undefined;
  let gates: GateReport | undefined;
  const behavior: CommandBehavior = {
    refused: EXIT.refused,
    report: (run) => ({
      // result.json says whether the story was approved. This says whether the command did what was asked.
      ...(run.phase === "delivered" && { status: "succeeded", error: null, escalation: undefined }),
      ...toDeliveryReport(run),
      ...gates,
      ...(converged && { converge: converged }),
    }),
    chooseExitCode(run) {
      const { pushed, push_uncertain } = toDeliveryReport(run);
      if (gates?.gate_complete === false) return EXIT.partial;
      if (run.phase === "delivered") return converged?.exit_code ?? EXIT.done;
      return pushed || push_uncertain ? EXIT.partial : EXIT.refused;
    },
    async afterwards(client, run, waiting) {
      gates = flags.detach ? undefined : await client.gates(run);
      if (!flags.converge || !run.result?.pr_url) return [];
      const criteria = flags.acFile === undefined ? undefined : { file: flags.acFile };
      const job = await client.pr.convergeDelivered(run, { ...flags, criteria });
      converged = await job.outcome(waiting);
      return describeConverge(converged);
    },
  };
  await follow(flags, behavior, (client) => client.deliver(name, options));
}

function describe({ push, pr, pr_url, branch, base, head_sha, title, body }: DeliveryPreview): string {
  const what = `${branch} at ${head_sha.slice(0, 8)}`;
  const pushing = {
    none: `Would leave ${what} as a local branch, with this text for its PR.`,
    "new branch": `Would push ${what} to origin.`,
    "fast-forward": `Would push ${what} to origin, as a fast-forward.`,
    "already pushed": `origin has ${what} already.`,
    refused: `Could not push ${what}: origin's branch has commits that the run has not.`,
  };
  const opening = {
    none: "",
    open: `Would open this PR against ${base}.`,
    adopt: `Would adopt ${pr_url}, with this text.`,
  };
  return `${[pushing[push], push === "refused" ? "" : opening[pr]].join(" ").trim()}\n\n# ${title}\n\n${body}`;
}
