import type { Command } from "commander";
import type { JobOptions } from "../client/index.js";
import type { SettingName } from "../config/rules/table.js";
import { addHiddenFlags, addJsonFlags } from "./output-flags.js";
import { addSettingFlags, readSettingFlags } from "./setting-flags.js";

export const PR_HELP = "the pull request: 142, #142 or its URL";

/** These settings are about creating a branch and a PR, which only a story does. */
const STORY_SETTINGS: SettingName[] = ["baseBranch", "openPr", "prDraft", "prLabels", "watch"];

/** Adds the flags of every command that works on an existing PR. `without` lists the settings that do not apply. */
export function addPrFlags(command: Command, without: SettingName[] = []): Command {
  command
    .option("--repo <DIR>", "the git checkout of the repository", ".")
    .option(
      "--story <STORY>",
      "take the acceptance criteria and settings from this story (a file, run id, task id or issue URL)",
    )
    .option("-p, --profile <NAME>", "short for --review-profile");
  return addSettingFlags(command, [...STORY_SETTINGS, ...without]);
}

/** Adds the flags that review, converge and merge-gate share. */
export function addJobFlags(command: Command, without: SettingName[] = []): Command {
  addJsonFlags(command)
    .option("--expect-repo <OWNER/NAME>", "do nothing unless the checkout's origin is this repository")
    .option("--expect-head <SHA>", "do nothing unless the change's head is this commit")
    .option("--expect-base <SHA>", "do nothing unless the base branch's tip is this commit");
  // --keep-worktree has no effect, because a worktree is always kept until the run is pruned.
  return addPrFlags(addHiddenFlags(command, "--keep-worktree", "--max-cost <USD>"), without);
}

export function addCriteriaFlags(command: Command): Command {
  return command
    .option("--ac <TEXT>", "the acceptance criteria; by default they are read from the pull request's description")
    .option("--ac-file <FILE>", "read the acceptance criteria from this file");
}

export async function readJobOptions(command: Command, target: string): Promise<JobOptions> {
  const { repo, config, story, ac, acFile, profile, maxCost, expectRepo, expectHead, expectBase } = command.opts();
  // The client validates these with the other settings.
  const aliases = { ...(profile && { profile }), ...(maxCost && { maxCostUsd: maxCost }) };
  return {
    target,
    repo,
    config,
    story,
    criteria: acFile === undefined ? ac : { file: acFile },
    settings: { ...aliases, ...(await readSettingFlags(command)) },
    expect: { repo: expectRepo, head: expectHead, base: expectBase },
  };
}
