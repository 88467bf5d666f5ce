import type { Command } from "commander";
import { addJobFlags, addRunningFlags, type JobFlags, jobOptionsFrom } from "../job-flags.js";
import { example } from "../output-flags.js";

export function addMergeGate(program: Command): void {
  const command = program
    .command("merge-gate")
    .description("merge the base's live tip into a PR on trial and run the checks, with no model; push it if green")
    .argument("<pr>", "142, #142 or its URL")
    .option("--no-push", "only report")
    .option("--resolve-only", "print the fingerprints of the settings and the check-set, and run nothing");
  example(addJobFlags(addRunningFlags(command)), "story-develop merge-gate 142 --no-push");

  command.action(async (target: string, flags: JobFlags & { push: boolean; resolveOnly?: boolean }) => {
    const [{ followJob }, { describeMergeGate }] = await Promise.all([
      import("../follow-job.js"),
      import("../job-summary.js"),
    ]);
    const options = { ...(await jobOptionsFrom(command, target)), push: flags.push, resolveOnly: flags.resolveOnly };
    await followJob(flags, (client) => client.pr.mergeGate(options), describeMergeGate);
  });
}
