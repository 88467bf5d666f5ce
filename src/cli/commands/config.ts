import type { Command } from "commander";
import { InputError } from "../../lib/errors.js";
import { reportFailure } from "../failure.js";
import { invocation } from "../invocation.js";
import { answerAs } from "../output.js";
import { example } from "../output-flags.js";
import { addSettingFlags, settingsFrom } from "../setting-flags.js";

export function addConfig(program: Command): void {
  const command = program
    .command("config")
    .description("print the settings that a run would have, each with the layer it comes from")
    .argument("[story]", "a story file, a Lithos task or an issue, whose own settings are the strongest layer")
    .option("--repo <DIR>", "the git checkout; by default the current folder, or a Lithos task's project's")
    .option("--json", "print them as JSON");
  example(addSettingFlags(command), "story-develop config story.md --repo ~/code/app");
  command.action(async (story: string | undefined, flags: { repo?: string; config?: string; json?: boolean }) => {
    const { StoryClient } = await import("../../client/index.js");
    const explanation = await new StoryClient({ env: invocation().env }).explain({
      story,
      repo: flags.repo,
      config: flags.config,
      settings: await settingsFrom(command),
    });
    answerAs(flags, explanation, (await import("../explanation.js")).describeSettings(explanation));
    if (explanation.problems.length > 0) reportFailure(new InputError(explanation.problems.join(" ")), {});
  });
}
