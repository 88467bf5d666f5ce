import type { Command } from "commander";
import type { LessonProposal, LessonReport, LessonsOptions } from "../../client/index.js";
import { plural } from "../../lib/text.js";
import { EXIT } from "../../run/rules/endings.js";
import { setExitCode } from "../invocation.js";
import { answerAs, say } from "../output.js";
import { addExamples } from "../output-flags.js";
import { withClient } from "../run-command.js";
import { addSettingFlags, listSettingsExcept, readSettingFlags } from "../setting-flags.js";

interface Flags extends LessonsOptions {
  json?: boolean;
}

export function addLessons(program: Command): void {
  const lessons = addCommonFlags(
    program.command("lessons").description("list the lessons that agents get about a repository, or change them"),
  )
    .option("-c, --config <FILE>", "the host config file")
    .option("--all", "also list those that were forgotten, replaced, retired or moved, or that have expired");
  addExamples(lessons, "story-develop lessons --repo ~/code/app");
  lessons.action(async (flags: Flags & { all?: boolean }) => {
    const listed = await withClient((client) => client.lessons.list(flags));
    const none =
      'There are no lessons yet. They are learned from merged PRs, and "story-develop lessons add" adds your own.';
    answerAs(flags, listed, [listed.map(describeLesson).join("\n\n") || none]);
  });
  for (const add of [addAdd, addForget, addPropose, addLearn]) add(lessons);
}

/** Wherever these are on the line, `lessons` itself parses them. A subcommand has them for its help. */
function addCommonFlags(command: Command): Command {
  return command
    .option("--repo <DIR>", "a git checkout of the repository; by default the current folder")
    .option("--json", "print the result as JSON");
}

function describeLesson({ id, text, paths, source, state, uses }: LessonReport): string {
  const facts = [
    ...(state === "active" ? [] : [state]),
    paths.join(", ") || "the whole repository",
    `given to ${plural(uses, "run")}`,
    `from ${source === "operator" ? "you" : source}`,
  ];
  return `${id}  ${text}\n${" ".repeat(id.length)}  ${facts.join("; ")}`;
}

function addAdd(lessons: Command): void {
  const command = addCommonFlags(lessons.command("add"))
    .description("add a lesson of your own, which never expires")
    .argument("<text>", "one or two sentences")
    .option(
      "--path <GLOB>",
      "a file, folder or glob that it applies to (repeatable); by default the whole repository",
      (path: string, earlier: string[] = []) => [...earlier, path],
    );
  addExamples(command, `story-develop lessons add "Amounts are whole cents, never floats." --path 'src/billing/**'`);
  command.action(async (text: string) => {
    const flags = command.optsWithGlobals<Flags & { path?: string[] }>();
    const lesson = await withClient((client) => client.lessons.add(text, { ...flags, paths: flags.path }));
    answerAs(flags, lesson, [describeLesson(lesson)]);
  });
}

function addForget(lessons: Command): void {
  const command = addCommonFlags(lessons.command("forget"))
    .description("remove a lesson, and keep it from being learned again")
    .argument("<id>", "the lesson's id");
  addExamples(command, "story-develop lessons forget 3f9a1c07");
  command.action(async (id: string) => {
    const flags = command.optsWithGlobals<Flags>();
    const lesson = await withClient((client) => client.lessons.forget(id, flags));
    answerAs(flags, lesson, [`Forgotten: ${lesson.text}`]);
  });
}

function addPropose(lessons: Command): void {
  const command = addCommonFlags(lessons.command("propose"))
    .description("open a pull request that moves the well-used lessons into AGENTS.md")
    .option("--min-uses <N>", "take the lessons that at least this many runs were given (default: 3)")
    .option("--dry-run", "list the lessons that would be proposed, and change nothing");
  addSettingFlags(command, listSettingsExcept("baseBranch", "branchPrefix", "openPr", "prDraft", "prLabels"));
  addExamples(command, "story-develop lessons propose --dry-run");
  command.action(async () => {
    const flags = command.optsWithGlobals<Flags & { minUses?: number; dryRun?: boolean }>();
    const settings = await readSettingFlags(command);
    const proposal = await withClient((client) => client.lessons.propose({ ...flags, settings }));
    for (const notice of proposal.notices) say(notice);
    answerAs(flags, proposal, [
      ...proposal.lessons.map((lesson) => `${describeLesson(lesson)}\n`),
      describeProposal(proposal, flags),
    ]);
  });
}

function describeProposal({ lessons, branch, pr_url }: LessonProposal, { dryRun }: { dryRun?: boolean }): string {
  const counted = plural(lessons.length, "lesson");
  if (lessons.length > 0 && dryRun) return `It would propose ${counted}.`;
  if (lessons.length > 0) return `${pr_url ?? `The local branch ${branch}`} adds ${counted} to AGENTS.md.`;
  return pr_url
    ? `The well-used lessons have been proposed already, in ${pr_url}.`
    : "No lesson has been used often enough. See --min-uses.";
}

function addLearn(lessons: Command): void {
  const command = addCommonFlags(lessons.command("learn"))
    .description("learn from a story's merged or closed pull request, if no watcher has done that")
    .argument("<pr>", "the pull request: 142, #142 or its URL");
  addSettingFlags(
    command,
    listSettingsExcept("models", "onlyTool", "coderTool", "coderModel", "sandbox", "image", "maxCostUsd"),
  );
  addExamples(command, "story-develop lessons learn 142");
  command.action(async (pr: string) => {
    const flags = command.optsWithGlobals<Flags>();
    const options = { ...flags, settings: await readSettingFlags(command) };
    await withClient(async (client) => {
      const handle = await client.lessons.learn(pr, options);
      const run = typeof handle === "string" ? undefined : await handle.stopped();
      const { findCurrentStop } = await import("../../run/rules/record.js");
      const message = (run ? findCurrentStop(run.record)?.summary : handle) as string;
      answerAs(flags, { run_id: run?.record.plan.runId ?? null, message }, [message]);
      if (run && run.phase !== "delivered") setExitCode(EXIT.failed);
    });
  });
}
