import type { Command } from "commander";
import { getCurrentBuild } from "../../host/build.js";
import { addCriteriaFlags, addJobFlags, readJobOptions } from "../job-flags.js";
import { answerJson, writeJsonTo } from "../output.js";
import { addExamples, type OutputFlags } from "../output-flags.js";

interface ReviewFlags extends OutputFlags {
  base?: string;
  comment?: boolean;
  /** A file, or true for stdout. */
  sarif?: string | true;
}

export function addReview(program: Command): void {
  const command = program
    .command("review")
    .description("run the reviewers and the checks on an existing change; exit 1 if anything blocks it")
    .argument("<change>", "a pull request (142, #142 or its URL), a base..head range, or a branch")
    .option("--base <REF>", "compare with this, instead of the pull request's base or the default branch")
    .option("--comment", "post the findings on the pull request, updating the comments of earlier reviews")
    .option("--sarif [FILE]", "write the findings in SARIF format to this file, or to stdout if no file is given");
  addJobFlags(addCriteriaFlags(command), ["coderTool", "coderModel", "coderEffort", "coderTimeout", "maxRounds"]);
  addExamples(
    command,
    "story-develop review 142 --comment",
    "story-develop review main..feature --ac 'Slugs have no accents'",
  );

  command.action(async (target: string, flags: ReviewFlags) => {
    if (flags.sarif === true && flags.json)
      command.error("error: --json and --sarif both want stdout. Give --sarif a file.");
    const { followJob } = await import("../follow-job.js");
    const options = { ...(await readJobOptions(command, target)), base: flags.base, comment: flags.comment };
    const output = { ...flags, stdoutTaken: flags.sarif === true };
    const report = await followJob("review", output, (client) => client.pr.review(options));
    // A review that did not start has no findings, and uploading an empty SARIF file would close every alert.
    if (!flags.sarif || !report?.run_id) return;
    const { toSarif } = await import("../../client/index.js");
    const sarif = toSarif(report, getCurrentBuild().version);
    if (flags.sarif === true) answerJson(sarif);
    else await writeJsonTo(flags.sarif, sarif);
  });
}
