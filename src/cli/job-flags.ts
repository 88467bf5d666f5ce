import { type Command, Option } from "commander";
import type { JobOptions } from "../client/index.js";
import type { SettingName } from "../config/rules/table.js";
import { addSettingFlags, settingsFrom } from "./setting-flags.js";

export interface JobFlags {
  repo: string;
  config?: string;
  story?: string;
  ac?: string;
  acFile?: string;
  profile?: string;
  maxCost?: string;
  expectRepo?: string;
  expectHead?: string;
  expectBase?: string;
  json?: boolean;
  jsonOut?: string;
}

/** They are about making a branch and a PR. */
const OF_STORIES: SettingName[] = ["baseBranch", "openPr", "prDraft", "prLabels", "watch"];

/** The flags that every command about a PR has. `without` are settings that mean nothing to it. */
export function addJobFlags(command: Command, without: SettingName[] = []): Command {
  command
    .option("--repo <DIR>", "the git checkout", ".")
    .option(
      "--story <STORY>",
      "a story file, run id, task id or issue: its criteria and settings, in place of the PR's text",
    )
    .option("-p, --profile <NAME>", "short for --review-profile")
    .option("--json", "print the outcome as JSON; progress goes to stderr");
  return addSettingFlags(command, [...OF_STORIES, ...without]);
}

/** Those of the commands that run a job. */
export function addRunningFlags(command: Command): Command {
  return (
    command
      .option("--json-out <FILE>", "write that JSON to a file")
      .option("--expect-repo <OWNER/NAME>", "do nothing unless origin is this repository")
      .option("--expect-head <SHA>", "do nothing unless the head is this commit")
      .option("--expect-base <SHA>", "do nothing unless the base's tip is this commit")
      // Its worktree is always kept, until it is pruned.
      .addOption(new Option("--keep-worktree").hideHelp())
      .addOption(new Option("--max-cost <USD>").hideHelp())
  );
}

export function addCriteriaFlags(command: Command): Command {
  return command
    .option("--ac <TEXT>", "the acceptance criteria, in place of those in the PR's text")
    .option("--ac-file <FILE>", "the same, from a file");
}

export async function jobOptionsFrom(command: Command, target: string): Promise<JobOptions> {
  const { repo, config, story, ac, acFile, profile, maxCost, expectRepo, expectHead, expectBase } =
    command.opts<JobFlags>();
  // Their values are checked with the other settings'.
  const aliases: object = { ...(profile && { profile }), ...(maxCost && { maxCostUsd: maxCost }) };
  return {
    target,
    repo,
    config,
    story,
    criteria: acFile === undefined ? ac : { file: acFile },
    settings: { ...aliases, ...(await settingsFrom(command)) },
    expect: { repo: expectRepo, head: expectHead, base: expectBase },
  };
}
