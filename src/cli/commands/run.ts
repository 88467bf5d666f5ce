import { type Command, Option } from "commander";
import type { StoryClient } from "../../client/index.js";
import { InputError } from "../../lib/errors.js";
import type { StorySource } from "../../trackers/source.js";
import { reportFailure } from "../failure.js";
import { onInterrupt } from "../interrupt.js";
import { answerAs, say } from "../output.js";
import { addOutputFlags, example, type OutputFlags } from "../output-flags.js";
import { withClient } from "../run-command.js";
import { addSettingFlags, settingsFrom } from "../setting-flags.js";

interface RunFlags extends OutputFlags {
  repo?: string;
  description?: string;
  taskId?: string;
  taskJson?: string;
  idempotencyKey?: string;
  lithosUrl?: string;
  completeOnApproval?: boolean;
  acceptanceCriteria?: string;
  workDir?: string;
  config?: string;
  buildImage?: boolean;
  dryRun?: boolean;
}

/** A runner's task says these things itself, or the runner does them. */
const NOT_FOR_PLUGINS = [
  "description",
  "taskId",
  "lithos",
  "completeOnApproval",
  "reviewer",
  "developConfig",
  "detach",
];

/** The flags of `run`, which are also those of a route's command. */
export function addRunFlags(command: Command): Command {
  command
    .option(
      "--repo <DIR>",
      "the git checkout to work from; by default the current folder, or a Lithos task's project's",
    )
    .option("--description <TEXT>", "the story, in place of a file")
    .addOption(new Option("--task-id <ID>", "a Lithos task, in place of a file").conflicts("lithos"))
    .addOption(new Option("--task-json <FILE>", "a runner's task, in place of a file").conflicts(NOT_FOR_PLUGINS))
    .option(
      "--idempotency-key <KEY>",
      "with --task-json: what a success is remembered under, in place of the task's id",
    )
    .option("--lithos-url <URL>", "the Lithos server, in place of LITHOS_URL or the host's TOML")
    .option(
      "--complete-on-approval",
      "with --task-id: complete the task when it is approved, in place of when it is merged",
    )
    .option("--acceptance-criteria <TEXT>", "replaces the story's own criteria")
    .option("--work-dir <DIR>", "where the run directory goes, in place of the state directory")
    .option("--result-file <FILE>", "also write result.json there")
    .option("--build-image", "build the default image first, if Docker answers and lacks it")
    // What lithos-loom has to be asked for is the default here.
    .addOption(new Option("--open-pr").hideHelp())
    .addOption(new Option("--no-lithos").hideHelp());
  return addSettingFlags(addOutputFlags(command));
}

export function addRun(program: Command): void {
  const command = program
    .command("run")
    .description("develop a story to a reviewed branch and an open pull request")
    .argument("[story]", "a Markdown file, or the URL of an issue")
    .addOption(
      new Option(
        "--dry-run",
        "try the checks on the base, and show the agents and the limits; spend nothing",
      ).conflicts("taskJson"),
    );
  example(addRunFlags(command), "story-develop run story.md --repo ~/code/app --only-tool claude --model claude=opus");

  command.action(async (named: string | undefined, flags: RunFlags) => {
    const settings = await settingsFrom(command);
    const { repo, config, workDir, lithosUrl, acceptanceCriteria: criteria, taskJson: taskFile } = flags;
    const options = { repo, config, workDir, lithosUrl, criteria, settings };
    if (flags.dryRun) {
      return withClient(async (client) => {
        const preview = await client.previewRun({
          ...options,
          story: await chooseStorySource(client, named, flags),
          onPreparing: say,
          signal: onInterrupt(),
        });
        answerAs(flags, preview, (await import("../explanation.js")).describePreview(preview));
        for (const problem of preview.problems) reportFailure(new InputError(problem), {});
      });
    }
    if (flags.buildImage && settings.sandbox !== "bwrap" && !settings.image)
      await (await import("../image.js")).buildDefaultImageIfMissing();
    if (taskFile !== undefined && named === undefined) {
      const { resultFile, idempotencyKey } = flags;
      return (await import("../plugin-mode.js")).runAsPlugin(
        { ...options, taskFile, resultFile, idempotencyKey },
        flags,
      );
    }
    const { follow } = await import("../follow.js");
    await follow(flags, { pauses: true }, async (client) =>
      client.run({
        ...options,
        story: await chooseStorySource(client, named, flags),
        completeOnApproval: flags.completeOnApproval,
      }),
    );
  });
}

async function chooseStorySource(
  client: StoryClient,
  named: string | undefined,
  flags: RunFlags,
): Promise<StorySource> {
  const { description, taskId, taskJson } = flags;
  if ([named, description, taskId, taskJson].filter((each) => each !== undefined).length !== 1)
    throw new InputError("Give either a story file, an issue's URL, --description, --task-id or --task-json.");
  if (named !== undefined) return client.sourceNamed(named, flags);
  return taskId === undefined ? { description: description ?? "" } : { taskId };
}
