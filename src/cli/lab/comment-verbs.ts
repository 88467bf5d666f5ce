import type { Command } from "commander";
import { EXIT } from "../../run/rules/endings.js";
import type { Post } from "../../trackers/lab/rules/posts.js";
import { setExitCode } from "../invocation.js";
import { answerAs, say } from "../output.js";
import { headline } from "./display.js";
import {
  type LabFlags,
  labClient,
  once,
  onIssue,
  readText,
  type TextFlags,
  underClaim,
  verb,
  withText,
} from "./flags.js";

interface PostFlags extends LabFlags, TextFlags {
  receipt?: number;
  to: string;
  action: string;
  commit?: string;
  command?: string;
  result?: string;
  link?: string[];
}

function posting(command: Command, what: string, toPost: (text: string, flags: PostFlags) => Post): void {
  withText(command, what).action(async (number: number, words: string[], flags: PostFlags) => {
    const issue = await (await labClient(flags)).post(number, toPost(await readText(words, flags), flags), flags);
    answerAs(flags, issue, [headline(issue)]);
    if (issue.outcome === "repeated") say("note: That had been posted already.");
    if (issue.outcome === "stopped") {
      say(`error: #${number} keeps being handed back and forth, so it has been blocked for a human, with your text.`);
      setExitCode(EXIT.failed);
    }
  });
}

function addEvidence(command: Command, name: "evidence" | "review" | "fail", what: string): void {
  underClaim(command)
    .option("--commit <SHA>", "the commit that it was run on")
    .option("--command <COMMAND>", "what was run");
  if (name !== "fail") command.option("--result <TEXT>", "what came of it, in a line");
  command.option(
    "--link <URL>",
    "a source; it is fetched, as are those in the text (repeatable)",
    (link, links: string[] = []) => [...links, link],
  );
  posting(command, what, (text, { commit, command, result, link }) => ({
    verb: name,
    text,
    commit,
    command,
    result,
    links: link,
  }));
}

export function addCommentVerbs(lab: Command): void {
  const proof = "7 --commit 4f1c9ab --command 'npm test' --result '41 passed'";
  posting(
    underClaim(verb(lab, "decision", "post a decision and its reason", "7 'Use SQLite, since there is one writer.'")),
    "the decision and its reason",
    (text) => ({ verb: "decision", text }),
  );
  addEvidence(
    verb(lab, "evidence", "post evidence that another can reproduce", proof),
    "evidence",
    "output, or what it shows",
  );
  posting(
    underClaim(
      verb(lab, "handoff", "pass the issue to another agent", "7 --to vincent 'Measure it on the large set.'"),
    ).requiredOption("--to <NAME>", "the next agent", once),
    "one concrete question or task",
    (text, { to }) => ({ verb: "handoff", to, text }),
  );
  addEvidence(
    verb(lab, "review", "send finished work to a human, with evidence unless that is posted", proof),
    "review",
    "output, or what it shows",
  );
  posting(
    underClaim(
      verb(
        lab,
        "block",
        "stop until a human acts",
        "7 'The dataset is private.' --action 'Give timmy read access to acme/data.'",
      ),
    ).requiredOption("--action <TEXT>", "exactly what the human has to do"),
    "the blocker",
    (text, { action }) => ({ verb: "block", text, action }),
  );
  addEvidence(
    verb(
      lab,
      "fail",
      "report a failed attempt and give the claim up; the third in a row blocks",
      "7 'The import times out.' --command 'make data'",
    ),
    "fail",
    "what failed, and how",
  );
  posting(
    onIssue(
      verb(
        lab,
        "requeue",
        "as a human, send an issue on from review or blocked",
        "7 --to timmy 'Cover the empty file too.'",
      ),
    ).requiredOption("--to <NAME>", "the next agent", once),
    "what to do next",
    (text, { to }) => ({ verb: "requeue", to, text: text || "Take this up again, from the thread above." }),
  );
}
