import { type Command, Option } from "commander";
import type { PushPreview } from "../../client/index.js";
import { plural } from "../../lib/text.js";
import { setExitCode } from "../invocation.js";
import { answer, answerJson } from "../output.js";
import { example } from "../output-flags.js";
import { addFormatFlags, type FormatFlags, refusingWith, withClient, withConfigFlag } from "../run-command.js";

/** lithos-loom's. `unsure` is bad input, a push that may not have arrived, or replies that did not. */
const EXIT = { done: 0, refused: 1, unsure: 2 };

export function addConvergePush(program: Command): void {
  const command = program
    .command("converge-push")
    .description("show the rounds that a converge run did not push, and push them with --yes")
    .argument("<run>", "its run id, or its PR")
    .option("--repo <DIR>", "the git checkout, for a PR", ".")
    .option("--yes", "push them, although the panel has not approved them")
    .option(
      "--complete-gate",
      "once they are pushed, have a watcher that had given up go on without waiting for its next look",
    )
    // The run knows its story.
    .addOption(new Option("--story <STORY>").hideHelp());
  example(addFormatFlags(withConfigFlag(command)), "story-develop converge-push 142 --yes");

  command.action((name: string, flags: FormatFlags & { repo: string; yes?: boolean; completeGate?: boolean }) =>
    refusingWith(EXIT.unsure, flags, () =>
      withClient(async (client) => {
        const preview = await client.pr.previewPush(name, flags);
        const pushes = flags.yes && preview.verdict !== "refused" && preview.unfinished;
        const after = pushes ? await (await client.pr.push(name, flags)).outcome() : undefined;
        const failed = after && ["failed", "merge_race", "refused"].includes(after.status) ? after : undefined;
        const verdict = failed && !failed.pushed ? "refused" : preview.verdict;
        if (flags.yes && flags.completeGate && verdict !== "refused") await client.pr.resumeWatch(preview.pr_url);
        const outcome = { verdict, pushed: after?.pushed ?? false, pushed_sha: after?.pushed_sha ?? null };
        const report = { ...preview, ...outcome, message: (failed ?? preview).message };
        if (flags.json) answerJson(report);
        else answer([...describe(preview), failed?.message ?? conclusion(report, flags.yes)].join("\n"));
        const unsure = failed && (failed.pushed || failed.push_uncertain);
        setExitCode(unsure ? EXIT.unsure : verdict === "refused" ? EXIT.refused : EXIT.done);
      }),
    ),
  );
}

function describe({ run_id, develop_status, pr_url, commits, open_findings }: PushPreview): string[] {
  return [
    `Run ${run_id} on ${pr_url} ${develop_status ? `stopped as ${develop_status}` : "is still working"}, with ${plural(commits.length, "commit")}.`,
    ...commits.map(({ round, sha, by }) => `  round ${round}: ${sha.slice(0, 8)} (${by})`),
    ...(open_findings.length > 0 ? [`Still open: ${open_findings.join(", ")}`] : []),
  ];
}

function conclusion(
  { verdict, message, pushed, head_branch }: PushPreview & { pushed: boolean },
  yes: boolean | undefined,
): string {
  if (pushed && verdict === "fast-forward") return `Pushed to ${head_branch}.`;
  return `${verdict}: ${message}${verdict === "fast-forward" && !yes ? " Add --yes to push." : ""}`;
}
