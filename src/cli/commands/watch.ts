import type { Command } from "commander";
import type { WatchReport } from "../../client/index.js";
import { addJobFlags, type JobFlags, jobOptionsFrom } from "../job-flags.js";
import { answer, answerJson } from "../output.js";
import { example } from "../output-flags.js";
import { withClient } from "../run-command.js";
import { table } from "../table.js";

export function addWatch(program: Command): void {
  const command = program
    .command("watch")
    .description("keep a PR mergeable and its comments answered until it is merged; without a PR, list those watched")
    .argument("[pr]", "142, #142 or its URL. One that is watched already gets a new budget")
    .option("--stop", "stop watching it");
  example(addJobFlags(command), "story-develop watch 142", "story-develop watch");

  command.action((target: string | undefined, flags: JobFlags & { stop?: boolean }) =>
    withClient(async ({ pr }) => {
      if (target === undefined && flags.stop) command.error("error: --stop needs a PR.");
      if (target === undefined) {
        const watches = await pr.watches();
        return flags.json ? answerJson(watches) : answer(watches.length > 0 ? describe(watches) : "No PR is watched.");
      }
      const options = await jobOptionsFrom(command, target);
      const report = await (flags.stop ? pr.unwatch(options) : pr.watch(options));
      if (flags.json) answerJson(report);
      else answer(flags.stop ? `${report.pr_url} is no longer watched.` : `Watching ${report.pr_url}.`);
    }),
  );
}

function describe(watches: WatchReport[]): string {
  const rows = watches.map(({ pr_url, state, fixes, detail }) => [pr_url, state, String(fixes), detail]);
  return table([["PR", "STATE", "FIXES", ""], ...rows]).join("\n");
}
