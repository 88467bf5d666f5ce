import type { Command } from "commander";
import type { DeliveryPreview, RunSnapshot } from "../../client/index.js";
import { answer, answerJson } from "../output.js";
import { addOutputFlags, example, type OutputFlags } from "../output-flags.js";
import { refusingWith, runCommand, withClient } from "../run-command.js";

/** lithos-loom's: `refused` wrote nothing, and `partial` pushed the branch and opened no PR. */
const EXIT = { done: 0, refused: 1, partial: 2 };

export function addDeliver(program: Command): void {
  const command = runCommand(program, "deliver", "push a stopped run's branch as it is, and open or adopt its PR")
    .option("--no-pr", "accept it as a local branch; push nothing")
    .option("--dry-run", "say what would be pushed and opened");
  example(addOutputFlags(command), "story-develop deliver 3f9a1c07 --dry-run").action(
    async (name: string, flags: OutputFlags & { pr: boolean; dryRun?: boolean }) => {
      const options = { openPr: flags.pr };
      if (flags.dryRun) {
        return refusingWith(EXIT.refused, flags, () =>
          withClient(async (client) => {
            const preview = await client.previewDelivery(name, options);
            if (flags.json) answerJson(preview);
            else answer(describe(preview));
            if (preview.push === "refused") process.exitCode = EXIT.refused;
          }),
        );
      }
      const [{ follow }, { deliveryReportOf: report }] = await Promise.all([
        import("../follow.js"),
        import("../../client/index.js"),
      ]);
      const exitCodeOf = (run: RunSnapshot) =>
        run.phase === "delivered" ? EXIT.done : report(run).pushed ? EXIT.partial : EXIT.refused;
      await follow(flags, { exitCodeOf, refused: EXIT.refused, report }, (client) => client.deliver(name, options));
    },
  );
}

function describe({ push, pr, pr_url, branch, base, head_sha, title, body }: DeliveryPreview): string {
  const what = `${branch} at ${head_sha.slice(0, 8)}`;
  const pushing = {
    none: `Would leave ${what} as a local branch, with this text for its PR.`,
    "new branch": `Would push ${what} to origin.`,
    "fast-forward": `Would push ${what} to origin, as a fast-forward.`,
    "already pushed": `origin has ${what} already.`,
    refused: `Could not push ${what}: origin's branch has commits that the run has not.`,
  };
  const opening = {
    none: "",
    open: `Would open this PR against ${base}.`,
    adopt: `Would adopt ${pr_url}, with this text.`,
  };
  return `${[pushing[push], push === "refused" ? "" : opening[pr]].join(" ").trim()}\n\n# ${title}\n\n${body}`;
}
