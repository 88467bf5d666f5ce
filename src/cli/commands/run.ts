import { type Command, Option } from "commander";
import type { StoryOptions } from "../../client/index.js";
import { InputError } from "../../domain/errors.js";
import { addOutputFlags, example, type OutputFlags } from "../output-flags.js";
import { addSettingFlags, settingsFrom } from "../setting-flags.js";

interface RunFlags extends OutputFlags {
  repo: string;
  description?: string;
  acceptanceCriteria?: string;
  workDir?: string;
  config?: string;
  buildImage?: boolean;
}

export function addRun(program: Command): void {
  const command = program
    .command("run")
    .description("develop a story to a reviewed branch and an open pull request")
    .argument("[story]", "a Markdown file")
    .option("--repo <DIR>", "the git checkout to work from", ".")
    .option("--description <TEXT>", "the story, in place of a file")
    .option("--acceptance-criteria <TEXT>", "replaces the story's own criteria")
    .option("--work-dir <DIR>", "where the run directory goes, in place of the state directory")
    .option("--result-file <FILE>", "also write result.json there")
    .option("--build-image", "build the default image first, if Docker answers and lacks it")
    // What lithos-loom has to be asked for is the default here.
    .addOption(new Option("--open-pr").hideHelp())
    .addOption(new Option("--no-lithos").hideHelp());
  addSettingFlags(addOutputFlags(command));
  example(command, "story-develop run story.md --repo ~/code/app --only-tool claude --model claude=opus");

  command.action(async (file: string | undefined, flags: RunFlags) => {
    const { follow } = await import("../follow.js");
    const settings = await settingsFrom(command);
    await follow(flags, { pauses: true }, async (client) => {
      const { repo, config, workDir } = flags;
      const story = storyOf(file, flags.description);
      if (flags.buildImage && settings.sandbox !== "bwrap" && !settings.image)
        await (await import("../image.js")).buildDefaultImageIfMissing();
      return client.run({ story, repo, config, workDir, settings, criteria: flags.acceptanceCriteria });
    });
  });
}

function storyOf(file: string | undefined, description: string | undefined): StoryOptions["story"] {
  if (file !== undefined && description === undefined) return { file };
  if (description !== undefined && file === undefined) return { description };
  throw new InputError("Give either a story file or --description.");
}
