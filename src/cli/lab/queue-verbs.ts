import { type Command, Option } from "commander";
import { InputError } from "../../lib/errors.js";
import { KINDS, type Kind, PRIORITIES, type Priority } from "../../trackers/lab/rules/labels.js";
import { getInvocation } from "../invocation.js";
import { answerAs, say } from "../output.js";
import { describeState, describeThread, describeTitle } from "./display.js";
import {
  addClaimantVerb,
  addIssueVerb,
  addTextArgument,
  addVerb,
  createLabClient,
  type LabFlags,
  parseOneAgent,
  parseWholeNumber,
  readText,
} from "./flags.js";

const SILENT_MINUTES = 120;

interface NewFlags extends LabFlags {
  to?: string;
  kind?: Kind;
  priority?: Priority;
  from?: number;
  humanGate?: boolean;
}

/** Adds the subcommands that set the queue up, read it, and take or add work. */
export function addQueueVerbs(lab: Command): void {
  addVerb(lab, "init", "timmy vincent --repo acme/lab")
    .description("create the labels that the queue needs, including one for each agent")
    .argument("[agents...]", "the agents' names")
    .action(async (names: string[], flags: LabFlags) => {
      const done = await (await createLabClient(flags)).init(names.flatMap((name) => name.split(",")));
      answerAs(flags, done, [
        done.created.length > 0 ? `Created ${done.created.join(", ")}.` : "Every label is there already.",
        done.agents.length > 0
          ? `Agents: ${done.agents.join(", ")}.`
          : "There is no agent yet. Run this again with their names.",
      ]);
    });

  addVerb(lab, "next", "--repo acme/lab --agent timmy")
    .description("show the agent's next ready issue: the highest priority first, then the oldest")
    .action(async (flags: LabFlags) => {
      const issue = await (await createLabClient(flags)).next();
      const nothing = `Nothing is ready for ${flags.agent ?? getInvocation().env.LAB_AGENT}.`;
      answerAs(flags, issue, issue ? [describeTitle(issue), ...describeState(issue)] : [nothing]);
    });

  addIssueVerb(lab, "show", "7 --repo acme/lab")
    .description("print an issue with its state and its comments")
    .action(async (number: number, flags: LabFlags) => {
      const issue = await (await createLabClient(flags)).show(number);
      answerAs(flags, issue, [describeTitle(issue), ...describeState(issue), ...describeThread(issue)]);
      if (issue.problem) say(`note: ${issue.problem}`);
    });

  addIssueVerb(lab, "claim", "7 --repo acme/lab --agent timmy")
    .description("claim a ready issue; if several hosts try at once, only the winner exits 0")
    .option("--recover", "take over the claim of a host that has died")
    .option(
      "--silent-for <MINUTES>",
      `with --recover: how long the issue must have been silent (default: ${SILENT_MINUTES})`,
      parseWholeNumber,
    )
    .action(async (number: number, flags: LabFlags & { recover?: boolean; silentFor?: number }) => {
      if (flags.silentFor !== undefined && !flags.recover) throw new InputError("--silent-for goes with --recover.");
      const recoverAfter = flags.recover ? (flags.silentFor ?? SILENT_MINUTES) : undefined;
      const issue = await (await createLabClient(flags)).claim(number, { recoverAfter });
      answerAs(flags, issue, [describeTitle(issue), ...describeState(issue)]);
    });

  addClaimantVerb(lab, "push", "7")
    .description("push HEAD to the agent's branch for the issue; commits that contain a credential are refused")
    .option("--checkout <DIR>", "the git checkout to push from", ".")
    .option("--branch <NAME>", "push to this branch instead, which must be named <agent>/<issue>-<slug>")
    .action(async (number: number, flags: LabFlags & { checkout: string; branch?: string; receipt?: number }) => {
      const pushed = await (await createLabClient(flags)).push(number, flags);
      answerAs(flags, pushed, [`Pushed ${pushed.commit} to ${pushed.branch}.`]);
    });

  const command = addVerb(lab, "new", "'The parser drops tabs' 'See parse.ts:40.' --to vincent --from 7")
    .description("open a new issue in the queue")
    .argument("<title>", "the issue's title");
  addTextArgument(command, "the issue's body")
    .option("--to <NAME>", "the agent who will own the issue (default: --agent)", parseOneAgent)
    .addOption(new Option("--kind <KIND>", "the kind of work").choices(KINDS))
    .addOption(new Option("--priority <LEVEL>", "the issue's priority; P0 is the most urgent").choices(PRIORITIES))
    .option("--from <ISSUE>", "the issue you were working on when you found this", parseWholeNumber)
    .option("--human-gate", "add the human-gate label, which keeps agents away until a human removes it")
    .action(async (title: string, words: string[], flags: NewFlags) => {
      const client = await createLabClient(flags);
      const issue = await client.file({ ...flags, title, text: await readText(words, flags), owner: flags.to });
      if (!issue.created) say("note: An open issue says the same already.");
      answerAs(flags, issue, [describeTitle(issue), issue.url]);
    });
}
