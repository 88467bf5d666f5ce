import type { Command } from "commander";
import { addJobFlags, PR_HELP, readJobOptions } from "../job-flags.js";
import { addExamples, type OutputFlags } from "../output-flags.js";

export function addMergeGate(program: Command): void {
  const command = program
    .command("merge-gate")
    .description("merge the latest base into a pull request, run the checks, and push if they pass; no model is called")
    .argument("<pr>", PR_HELP)
    .option("--no-push", "report the result, and do not push the merge")
    .option("--resolve-only", "print fingerprints of the settings and of the set of checks, and run nothing");
  addExamples(addJobFlags(command), "story-develop merge-gate 142 --no-push");

  command.action(async (target: string, flags: OutputFlags & { push: boolean; resolveOnly?: boolean }) => {
    const { followJob } = await import("../follow-job.js");
    const options = { ...(await readJobOptions(command, target)), push: flags.push, resolveOnly: flags.resolveOnly };
    await followJob("merge-gate", flags, (client) => client.pr.mergeGate(options));
  });
}
