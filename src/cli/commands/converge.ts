import { type Command, Option } from "commander";
import { addCriteriaFlags, addJobFlags, addRunningFlags, type JobFlags, jobOptionsFrom } from "../job-flags.js";
import { example } from "../output-flags.js";

interface ConvergeFlags extends JobFlags {
  base?: string;
  fromGithub?: boolean;
  fromGitea?: boolean;
  resolveConflicts?: boolean;
  push: boolean;
}

export function addConverge(program: Command): void {
  const command = program
    .command("converge")
    .description("have the coder fix a PR until the panel approves it, and push that")
    .argument("<pr>", "142, #142 or its URL")
    .addOption(
      new Option("--from-github", "act on the PR's comments, on GitHub or Gitea").conflicts("resolveConflicts"),
    )
    .addOption(new Option("--from-gitea").conflicts("resolveConflicts").hideHelp())
    .option("--resolve-conflicts", "merge the base, and resolve the conflicts")
    .option("--base <BRANCH>", "in place of the PR's base")
    .option("--no-push", "leave a local branch; push nothing and reply to nobody");
  example(addJobFlags(addRunningFlags(addCriteriaFlags(command))), "story-develop converge 142 --from-github");

  command.action(async (target: string, flags: ConvergeFlags) => {
    const [{ followJob }, { describeConverge }] = await Promise.all([
      import("../follow-job.js"),
      import("../job-summary.js"),
    ]);
    const source = flags.fromGithub || flags.fromGitea ? "comments" : flags.resolveConflicts ? "conflicts" : "panel";
    const options = { ...(await jobOptionsFrom(command, target)), base: flags.base, push: flags.push };
    await followJob(flags, (client) => client.pr.converge({ ...options, source }), describeConverge);
  });
}
