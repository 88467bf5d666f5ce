import { type Command, Option } from "commander";
import { InputError } from "../../lib/errors.js";
import { KINDS, type Kind, PRIORITIES, type Priority } from "../../trackers/lab/rules/labels.js";
import { invocation } from "../invocation.js";
import { answerAs, say } from "../output.js";
import { bearings, conversation, headline } from "./display.js";
import {
  type LabFlags,
  labClient,
  once,
  onIssue,
  readText,
  type TextFlags,
  underClaim,
  verb,
  wholeNumber,
  withText,
} from "./flags.js";

const SILENT_MINUTES = 120;

export function addInit(lab: Command): void {
  verb(lab, "init", "create the loop's labels, and one for each agent named", "timmy vincent --repo acme/lab")
    .argument("[agents...]", "their names")
    .action(async (names: string[], flags: LabFlags) => {
      const done = await (await labClient(flags)).init(names.flatMap((name) => name.split(",")));
      answerAs(flags, done, [
        done.created.length > 0 ? `Created ${done.created.join(", ")}.` : "Every label is there already.",
        done.agents.length > 0
          ? `Agents: ${done.agents.join(", ")}.`
          : "There is no agent yet. Run this again with their names.",
      ]);
    });
}

export function addNext(lab: Command): void {
  verb(
    lab,
    "next",
    "find the agent's next ready issue, by priority and then age",
    "--repo acme/lab --agent timmy",
  ).action(async (flags: LabFlags) => {
    const issue = await (await labClient(flags)).next();
    answerAs(
      flags,
      issue,
      issue
        ? [headline(issue), ...bearings(issue)]
        : [`Nothing is ready for ${flags.agent ?? invocation().env.LAB_AGENT}.`],
    );
  });
}

export function addShow(lab: Command): void {
  onIssue(verb(lab, "show", "print an issue, where it stands, and its thread", "7 --repo acme/lab")).action(
    async (number: number, flags: LabFlags) => {
      const issue = await (await labClient(flags)).show(number);
      answerAs(flags, issue, [headline(issue), ...bearings(issue), ...conversation(issue)]);
      if (issue.problem) say(`note: ${issue.problem}`);
    },
  );
}

export function addClaim(lab: Command): void {
  onIssue(verb(lab, "claim", "take a ready issue; it exits 0 only for the winner", "7 --repo acme/lab --agent timmy"))
    .option("--recover", "take over the claim of a host that has died")
    .option(
      "--silent-for <MINUTES>",
      `how long its thread must have been silent (default: ${SILENT_MINUTES})`,
      wholeNumber,
    )
    .action(async (number: number, flags: LabFlags & { recover?: boolean; silentFor?: number }) => {
      if (flags.silentFor !== undefined && !flags.recover) throw new InputError("--silent-for goes with --recover.");
      const recoverAfter = flags.recover ? (flags.silentFor ?? SILENT_MINUTES) : undefined;
      const issue = await (await labClient(flags)).claim(number, { recoverAfter });
      answerAs(flags, issue, [headline(issue), ...bearings(issue)]);
    });
}

export function addPush(lab: Command): void {
  underClaim(verb(lab, "push", "push HEAD to the agent's branch for the issue, unless it holds a credential", "7"))
    .option("--checkout <DIR>", "the clone", ".")
    .option("--branch <NAME>", "another name of the form <agent>/<issue>-<slug>")
    .action(async (number: number, flags: LabFlags & { checkout: string; branch?: string; receipt?: number }) => {
      const pushed = await (await labClient(flags)).push(number, flags);
      answerAs(flags, pushed, [`Pushed ${pushed.commit} to ${pushed.branch}.`]);
    });
}

interface NewFlags extends LabFlags, TextFlags {
  to?: string;
  kind?: Kind;
  priority?: Priority;
  from?: number;
  humanGate?: boolean;
}

export function addNew(lab: Command): void {
  const command = verb(
    lab,
    "new",
    "open an issue for one concern",
    "'The parser drops tabs' 'See parse.ts:40.' --to vincent --from 7",
  );
  withText(command.argument("<title>", "its title"), "its body")
    .option("--to <NAME>", "its owner (default: --agent)", once)
    .addOption(new Option("--kind <KIND>", "the kind of work").choices(KINDS))
    .addOption(new Option("--priority <LEVEL>", "its urgency").choices(PRIORITIES))
    .option("--from <ISSUE>", "the issue whose work turned it up", wholeNumber)
    .option("--human-gate", "keep agents off it until a human takes that label off")
    .action(async (title: string, words: string[], flags: NewFlags) => {
      const issue = await (await labClient(flags)).file({
        ...flags,
        title,
        text: await readText(words, flags),
        owner: flags.to,
      });
      if (!issue.created) say("note: An open issue says the same already.");
      answerAs(flags, issue, [headline(issue), issue.url]);
    });
}
