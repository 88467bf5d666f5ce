import { dirname } from "node:path";
import { type Command, Option } from "commander";
import type { CommentOptions, FixOptions } from "../../client/index.js";
import { answerAs } from "../output.js";
import { addExamples } from "../output-flags.js";
import { withClient } from "../run-command.js";
import { collectList } from "../setting-flags.js";

type Flags = FixOptions &
  CommentOptions & { fromFix?: string; fromComment?: string; persona?: string[]; json?: boolean };

export function addCaseCommand(evals: Command): void {
  const fromComment = new Option(
    "--from-comment <URL>",
    "a maintainer's comment on a pull request, about a defect that the reviewers missed",
  );
  const file = new Option("--file <PATH>", "the file with the defect, for a comment that is not on a line");
  const command = evals
    .command("add")
    .description("make a review case from a bug fix in your own repository, or from a maintainer's comment")
    .option("--from-fix <COMMIT>", "the commit that fixed the bug; undoing it gives the case's defect")
    .addOption(fromComment.conflicts(["fromFix", "probeCommand"]))
    .addOption(file.conflicts("fromFix"))
    .option("--repo <DIR>", "the git checkout that has the commit or the pull request", ".")
    .option("--cases-dir <DIR>", "the folder to put the case in (default: evals/review/cases in the checkout)")
    .option("--id <NAME>", "the case's name (default: fix-<commit>, or pr-<number>-comment-<id>)")
    .option(
      "--persona <NAME>",
      "a reviewer who should catch the defect (repeatable; default: correctness)",
      collectList,
    )
    .option("--probe-command <COMMAND>", "a command that runs the fix's tests, which become the case's hidden probe")
    .option("--json", "print the result as JSON");
  addExamples(
    command,
    "story-develop eval add --from-fix 4f1c9ab --probe-command 'npm ci && npm test'",
    "story-develop eval add --from-comment 'https://github.com/acme/app/pull/41#discussion_r1205'",
  );
  command.action(async (flags: Flags) => {
    const { fromFix: commit, fromComment: comment } = flags;
    const options = { ...flags, personas: flags.persona };
    const added = await withClient(({ evals }) => {
      if (comment !== undefined) return evals.addFromComment({ ...options, comment });
      return evals.addFromFix({
        ...options,
        commit: commit ?? command.error("error: give --from-fix or --from-comment."),
      });
    });
    const { id, dir, files, withheld, notes } = added;
    answerAs(flags, added, [
      `Made ${dir}, whose defect is in ${files.join(", ")}.`,
      ...(withheld.length > 0 ? [`Kept from the reviewers: the fix's changes to ${withheld.join(", ")}.`] : []),
      ...notes,
      `Then: story-develop eval review --cases-dir ${dirname(dir)} --case ${id}`,
    ]);
  });
}
