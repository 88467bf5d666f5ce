import type { Command } from "commander";
import type { RunSnapshot } from "../../client/index.js";
import type { CommandBehavior } from "../follow.js";
import { say } from "../output.js";
import { example, type OutputFlags } from "../output-flags.js";
import { addSettingFlags, settingsFrom, settingsOtherThan } from "../setting-flags.js";

/** lithos-loom's. */
const EXIT = { drafted: 0, degraded: 1, refused: 2 };

interface BriefFlags extends OutputFlags {
  repo?: string;
  config?: string;
  lithosUrl?: string;
  base?: string;
  deltaFrom?: string;
  briefFile?: string;
  /** Still text here. It is checked with the other settings. */
  timeout?: number;
}

export function addBriefReview(program: Command): void {
  const command = program
    .command("brief-review")
    .description("draft a story's scope cuts, facts and decisions against the commit that a coder would start from")
    .argument("<story>", "a Markdown file, a Lithos task's id, or the URL of an issue")
    .option("--repo <DIR>", "the git checkout; by default the current folder, or a Lithos task's project's")
    .option("--base <BRANCH>", "the base branch, in place of the default one")
    .option("--delta-from <COMMIT>", "look only at what has changed since a review at this commit")
    .option("--brief-file <FILE>", "review this text in place of the story's")
    .option("--timeout <SECONDS>", "the longest that the turn may take")
    .option("--lithos-url <URL>", "the Lithos server, in place of LITHOS_URL or the host's TOML")
    .option("--json", "print the draft and its items as JSON")
    .option("--json-out <FILE>", "write that JSON to a file");
  const own = settingsOtherThan(
    "models",
    "onlyTool",
    "coderTool",
    "coderModel",
    "coderEffort",
    "sandbox",
    "image",
    "maxCostUsd",
  );
  example(addSettingFlags(command, own), "story-develop brief-review story.md --repo ~/code/app > addendum.md");

  command.action(async (name: string, flags: BriefFlags) => {
    const [{ follow }, { briefReportOf }] = await Promise.all([
      import("../follow.js"),
      import("../../client/index.js"),
    ]);
    const chooseExitCode = (run: RunSnapshot) => EXIT[briefReportOf(run).status];
    const behavior: CommandBehavior = {
      pauses: true,
      refused: EXIT.refused,
      chooseExitCode,
      report: (run) => ({ ...briefReportOf(run), error: null, escalation: undefined }),
      describe(run) {
        const { status, message, draft } = briefReportOf(run);
        say(`${status}: ${message}`);
        return draft ? [draft] : [];
      },
    };
    const settings = { ...(await settingsFrom(command)), baseBranch: flags.base, reviewerTimeout: flags.timeout };
    await follow(flags, behavior, async (client) =>
      client.reviewBrief({ ...flags, settings, story: await client.sourceNamed(name, flags) }),
    );
  });
}
