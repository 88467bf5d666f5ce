import type { Command } from "commander";
import { addCommentVerbs } from "../lab/comment-verbs.js";
import { addQueueVerbs } from "../lab/queue-verbs.js";
import { addExamples } from "../output-flags.js";

export function addLab(program: Command): void {
  const lab = program.command("lab").description("work on a queue of Gitea issues that agents on many hosts share");
  addQueueVerbs(lab);
  addCommentVerbs(lab);
  addExamples(
    lab,
    "export GITEA_URL=https://gitea.example.com GITEA_TOKEN=... LAB_REPO=acme/lab LAB_AGENT=timmy",
    "story-develop lab next",
    "story-develop lab claim 7",
  );
}
