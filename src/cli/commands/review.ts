import type { Command } from "commander";
import { addCriteriaFlags, addJobFlags, addRunningFlags, type JobFlags, jobOptionsFrom } from "../job-flags.js";
import { example } from "../output-flags.js";

interface ReviewFlags extends JobFlags {
  base?: string;
  comment?: boolean;
  sarif?: string | true;
}

export function addReview(program: Command): void {
  const command = program
    .command("review")
    .description("have the panel and the checks judge a change; exit 1 if anything blocks")
    .argument("<change>", "a PR (142, #142 or its URL), a base..head range, or a branch")
    .option("--base <REF>", "in place of the PR's base, or of the default branch")
    .option("--comment", "post the findings on the PR, updating those of earlier reviews")
    .option("--sarif [FILE]", "write the findings as SARIF; without a file, to stdout");
  addJobFlags(addRunningFlags(addCriteriaFlags(command)), [
    "coderTool",
    "coderModel",
    "coderEffort",
    "coderTimeout",
    "maxRounds",
  ]);
  example(
    command,
    "story-develop review 142 --comment",
    "story-develop review main..feature --ac 'Slugs have no accents'",
  );

  command.action(async (target: string, flags: ReviewFlags) => {
    const [{ followJob }, { describeReview }, { writeSarif }] = await Promise.all([
      import("../follow-job.js"),
      import("../job-summary.js"),
      import("../sarif-file.js"),
    ]);
    if (flags.sarif === true && flags.json)
      command.error("error: --json and --sarif both want stdout. Give --sarif a file.");
    const options = { ...(await jobOptionsFrom(command, target)), base: flags.base, comment: flags.comment };
    const output = { ...flags, stdoutTaken: flags.sarif === true };
    const report = await followJob(output, (client) => client.pr.review(options), describeReview);
    // A review that did not start has no findings, and an empty file would close every alert.
    if (flags.sarif && report?.run_id) await writeSarif(report, flags.sarif);
  });
}
