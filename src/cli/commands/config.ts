import type { Command } from "commander";
import type { Explanation } from "../../client/index.js";
import { InputError } from "../../domain/errors.js";
import { clip, oneLine } from "../../domain/text.js";
import { reportFailure } from "../failure.js";
import { answer, answerJson } from "../output.js";
import { example } from "../output-flags.js";
import { addSettingFlags, settingsFrom } from "../setting-flags.js";
import { table } from "../table.js";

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
    const explanation = await new StoryClient().explain({
      story,
      repo: flags.repo,
      config: flags.config,
      settings: await settingsFrom(command),
    });
    if (flags.json) answerJson(explanation);
    else for (const line of describe(explanation)) answer(line);
    if (explanation.problems.length > 0) reportFailure(new InputError(explanation.problems.join(" ")), {});
  });
}

function describe({ settings, coder, panel = [], setup, checks, notices }: Explanation): string[] {
  const show = (value: unknown) =>
    value === null ? "unset" : clip(oneLine(typeof value === "string" ? value : JSON.stringify(value)), 60);
  const agents = coder ? [{ ...coder, threshold: "" }, ...panel] : [];
  return [
    ...table(
      Object.entries(settings).map(([key, { value, layer, source }]) => [
        key,
        show(value),
        source ? `${layer}: ${source}` : layer,
      ]),
    ),
    "",
    ...table(
      agents.map(({ role, tool, model, effort, threshold }) => [
        role,
        tool,
        model,
        effort ?? "default effort",
        threshold && `blocks from ${threshold}`,
      ]),
    ),
    "",
    ...table([
      ...setup.map((line) => ["setup", "", "", line]),
      ...checks.map(({ name, state, source, commands }) => [name, state, source, oneLine(commands.join("; "))]),
    ]),
    ...notices.map((notice) => `note: ${notice}`),
  ];
}
