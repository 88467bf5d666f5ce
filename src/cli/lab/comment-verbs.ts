import type { Command } from "commander";
import { EXIT } from "../../run/rules/endings.js";
import type { Post } from "../../trackers/lab/rules/posts.js";
import { setExitCode } from "../invocation.js";
import { answerAs, say } from "../output.js";
import { describeTitle } from "./display.js";
import {
  addClaimantVerb,
  addIssueVerb,
  addTextArgument,
  createLabClient,
  type LabFlags,
  parseOneAgent,
  readText,
} from "./flags.js";

interface PostFlags extends LabFlags {
  receipt?: number;
  to: string;
  action: string;
  commit?: string;
  command?: string;
  result?: string;
  link?: string[];
}

/** Makes a subcommand post the comment that `toPost` builds from its text and flags. */
function postComment(command: Command, textHelp: string, toPost: (text: string, flags: PostFlags) => Post): void {
  addTextArgument(command, textHelp).action(async (number: number, words: string[], flags: PostFlags) => {
    const issue = await (await createLabClient(flags)).post(number, toPost(await readText(words, flags), flags), flags);
    answerAs(flags, issue, [describeTitle(issue)]);
    if (issue.outcome === "repeated") say("note: That had been posted already.");
    if (issue.outcome === "stopped") {
      say(`error: #${number} keeps being handed back and forth, so it has been blocked for a human, with your text.`);
      setExitCode(EXIT.failed);
    }
  });
}

function postEvidence(command: Command, verb: "evidence" | "review" | "fail", textHelp: string): void {
  const collectLinks = (link: string, links: string[] = []) => [...links, link];
  command
    .option("--commit <SHA>", "the commit that the command was run on")
    .option("--command <COMMAND>", "the command that was run");
  if (verb !== "fail") command.option("--result <TEXT>", "the command's result, in one line");
  command.option("--link <URL>", "a source to cite; every link is fetched to check it (repeatable)", collectLinks);
  postComment(command, textHelp, (text, { commit, command, result, link: links }) => {
    return { verb, text, commit, command, result, links };
  });
}

export function addCommentVerbs(lab: Command): void {
  const evidenceArgs = "7 --commit 4f1c9ab --command 'npm test' --result '41 passed'";

  const decision = addClaimantVerb(lab, "decision", "7 'Use SQLite, since there is one writer.'");
  decision.description("post a decision and the reason for it");
  postComment(decision, "the decision and its reason", (text) => ({ verb: "decision", text }));

  const evidence = addClaimantVerb(lab, "evidence", evidenceArgs);
  evidence.description("post a result that someone else can reproduce");
  postEvidence(evidence, "evidence", "the command's output, or what it shows");

  const handoff = addClaimantVerb(lab, "handoff", "7 --to vincent 'Measure it on the large set.'")
    .description("pass the issue to another agent")
    .requiredOption("--to <NAME>", "the agent to pass it to", parseOneAgent);
  postComment(handoff, "one concrete question or task", (text, { to }) => ({ verb: "handoff", to, text }));

  const review = addClaimantVerb(lab, "review", evidenceArgs);
  review.description("send finished work to a human for review; give evidence unless you have already posted some");
  postEvidence(review, "review", "the command's output, or what it shows");

  const block = addClaimantVerb(lab, "block", "7 'The dataset is private.' --action 'Give timmy access to acme/data.'")
    .description("mark the issue as blocked until a human acts")
    .requiredOption("--action <TEXT>", "exactly what the human has to do");
  postComment(block, "what blocks the work", (text, { action }) => ({ verb: "block", text, action }));

  const fail = addClaimantVerb(lab, "fail", "7 'The import times out.' --command 'make data'");
  fail.description("report a failed attempt and release the claim; the third failure in a row blocks the issue");
  postEvidence(fail, "fail", "what failed, and how");

  const requeue = addIssueVerb(lab, "requeue", "7 --to timmy 'Cover the empty file too.'")
    .description("for a human: give an issue that is in review or blocked back to an agent")
    .requiredOption("--to <NAME>", "the agent to give it to", parseOneAgent);
  postComment(requeue, "what the agent should do next", (text, { to }) => {
    return { verb: "requeue", to, text: text || "Take this up again, from the thread above." };
  });
}
