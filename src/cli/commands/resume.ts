import { type Command, Option } from "commander";
import type { RemoteRun, ResumeOptions, ResumePreview } from "../../client/index.js";
import { elsewhere } from "../elsewhere.js";
import { answer, answerJson } from "../output.js";
import { addOutputFlags, example, type OutputFlags } from "../output-flags.js";
import { refusingWith, runCommand, runNamedBy, withClient } from "../run-command.js";
import { collectList, collectPairs } from "../setting-flags.js";

/** lithos-loom's code for a run that cannot be resumed. */
const REFUSED = 2;
const MAX_FILE_BYTES = 256 * 1024;

/** The numbers are still text here. They are checked with the rest, as a signal's are. */
interface ResumeFlags extends OutputFlags, Omit<ResumeOptions, "models" | "openPr"> {
  model?: ResumeOptions["models"];
  maxCost?: number;
  allowHost?: string[];
  pr?: boolean;
  addendumFile?: string;
  dryRun?: boolean;
  host?: string;
  repo?: string;
}

export function addResume(program: Command): void {
  const command = runCommand(program, "resume", "continue a run on its branch and in its sessions, on to its PR", {
    namedBy: ["story"],
  })
    .option("--answer <TEXT>", "your answer to the dispute or the question, for the coder and the reviewers")
    .option("--rounds <N>", "this many more rounds; after a verdict it gets two")
    .option("--max-rounds <N>", "a new limit on the rounds of the whole run")
    .option("--max-cost-usd <USD>", "a new ceiling on the cost of the whole run, or none")
    .addOption(new Option("--max-cost <USD>").hideHelp())
    .option("--model <TOOL=MODEL>", "another model on that tool (repeatable)", collectPairs("TOOL=MODEL"))
    .option("--description <TEXT>", "the story as it should now be read; the agents get it as they would an answer")
    .option("--addendum-file <FILE>", "for a brief review: the text to approve, in place of the draft")
    .option("--image <IMAGE>", "another Docker image, for the rest of the run")
    .option("--allow-host <HOST>", "a host that its sandboxes may reach from now on (repeatable)", collectList)
    .option("--base <BRANCH>", "open its PR against this branch")
    .option("--host <NAME>", "go on from its checkpoint on that host, or `here`; --repo names the checkout there")
    // A run has its settings with it.
    .addOption(new Option("-p, --profile <NAME>").hideHelp())
    .addOption(new Option("--no-story-settings").hideHelp())
    .option("--no-pr", "end with a local branch; push nothing")
    .option("--dry-run", "say where it would go on from, and within what limits");
  example(addOutputFlags(command), "story-develop resume 3f9a1c07 --answer 'Use the formal greeting.' --rounds 3");

  command.action(async (_: unknown, flags: ResumeFlags) => {
    const name = runNamedBy(command);
    const { readTextFile } = await import("../../host/text-file.js");
    const { base, image, description, rounds, maxRounds, maxCost, maxCostUsd = maxCost, model: models } = flags;
    const options = {
      base,
      image,
      description,
      answer: flags.answer,
      addendum: flags.addendumFile && (await readTextFile(flags.addendumFile, MAX_FILE_BYTES)).trim(),
      rounds,
      maxRounds,
      maxCostUsd,
      models,
      allowHosts: flags.allowHost,
      openPr: flags.pr ? undefined : false,
    };
    const argument = (await import("../../client/commands.js")).resumeArgument(options);
    const saysMore = Object.values(argument).some((value) => value !== undefined);
    const isRemote = await elsewhere(name, flags, {
      move: flags.host === undefined ? undefined : { host: flags.host, repo: flags.repo },
      // Moving a run does not answer what it had stopped for.
      act: async (fleet, run) =>
        flags.host && !saysMore && !befell(run) ? run : fleet.signal(run, "resume", argument),
      follows: true,
      hopesFor: "delivered",
      refused: REFUSED,
    });
    if (isRemote) return;
    if (flags.dryRun) {
      return refusingWith(REFUSED, flags, () =>
        withClient(async (client) => {
          const preview = await client.previewResume(name, options);
          if (flags.json) answerJson(preview);
          else answer(describe(preview));
        }),
      );
    }
    const { follow } = await import("../follow.js");
    await follow(flags, { pauses: true, refused: REFUSED }, (client) => client.resume(name, options));
  });
}

function befell({ phase, develop_status: status }: RemoteRun): boolean {
  return phase === "waiting" && (status === "infra_failed" || status === "interrupted");
}

function describe({ branch, head_sha, rounds, max_rounds, cost_usd, max_cost_usd, open_pr }: ResumePreview): string {
  const ceiling = max_cost_usd === null ? "with no ceiling" : `of $${max_cost_usd.toFixed(2)}`;
  return (
    `Would continue ${branch} from ${head_sha.slice(0, 8)}, and end with ${open_pr ? "a PR" : "a local branch"}. ` +
    `It has begun ${rounds} of ${max_rounds} rounds, and spent $${cost_usd.toFixed(2)} ${ceiling}.`
  );
}
