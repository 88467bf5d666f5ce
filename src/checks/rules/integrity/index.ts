import type { SourceTree } from "../../../syntax/rules/search.js";
import type { Command } from "../checks.js";
import type { ToolFinding } from "../result.js";
import { mayHoldTests, parseSource } from "../test-cases.js";
import { isTestScript } from "../test-files.js";
import { findLoosenedConfig, isCheckConfig } from "./config.js";
import { findLoosenedScripts } from "./scripts.js";
import { findWeakenedTests } from "./tests.js";
import type { FileChange, FileVersion } from "./weakening.js";

interface Change {
  base: SourceTree;
  head: SourceTree;
  files: readonly { path: string; from: string | null }[];
}

/** Finds the ways in which a change weakens its own checks. `commands` are the commands of those checks. */
export async function findWeakenings(
  { base, head, files }: Change,
  commands: readonly Command[],
): Promise<ToolFinding[]> {
  const changes: FileChange[] = [];
  for (const { path, from } of files) {
    if (![from ?? path, path].some((each) => mayHoldTests(each) || isTestScript(each) || isCheckConfig(each))) continue;
    changes.push({ before: await readVersion(base, from ?? path), after: await readVersion(head, path) });
  }
  return [
    ...findWeakenedTests(changes),
    ...(await findLoosenedScripts(commands, base, head)),
    ...changes.flatMap(findLoosenedConfig),
  ];
}

async function readVersion(tree: SourceTree, path: string): Promise<FileVersion> {
  return { path, text: await tree.text(path), source: await parseSource(tree, path) };
}
