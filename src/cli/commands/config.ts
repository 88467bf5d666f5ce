import type { Command } from "commander";
import { InputError } from "../../lib/errors.js";
import { reportFailure } from "../failure.js";
import { answerAs } from "../output.js";
import { addExamples } from "../output-flags.js";
import { withClient } from "../run-command.js";
import { addSettingFlags, readSettingFlags } from "../setting-flags.js";

export function addConfig(program: Command): void {
  const command = program
    .command("config")
    .description("print the settings that a run would use, and where each value comes from")
    .argument("[story]", "include this story's own settings: a Markdown file, a task id, or the URL of an issue")
    .option("--repo <DIR>", "the git checkout; by default the current folder, or the project of a task")
    .option("--json", "print the result as JSON");
  addExamples(addSettingFlags(command), "story-develop config story.md --repo ~/code/app");
  command.action(async (story: string | undefined, flags: { repo?: string; config?: string; json?: boolean }) => {
    const options = { story, repo: flags.repo, config: flags.config, settings: await readSettingFlags(command) };
    const explanation = await withClient((client) => client.explain(options));
    answerAs(flags, explanation, (await import("../explanation.js")).describeSettings(explanation));
    if (explanation.problems.length > 0) reportFailure(new InputError(explanation.problems.join(" ")));
  });
}
