import type { Tree } from "../../../lib/file-tree.js";
import type { Command } from "../checks.js";
import type { ToolFinding } from "../result.js";
import { isNamedAsTest, mayHoldTests } from "../test-files.js";
import { isCheckConfig, loosenedConfig } from "./config.js";
import { loosenedScripts } from "./scripts.js";
import { weakenedTests } from "./tests.js";
import type { FileChange } from "./weakening.js";

export interface Change {
  base: Tree;
  head: Tree;
  files: readonly { path: string; from: string | null }[];
}

/** The ways in which a change weakens how it is judged. `commands` are those of the run's checks. */
export async function weakenings({ base, head, files }: Change, commands: readonly Command[]): Promise<ToolFinding[]> {
  const changes: FileChange[] = [];
  for (const { path, from: renamedFrom } of files) {
    const from = renamedFrom ?? path;
    if (![from, path].some((each) => mayHoldTests(each) || isNamedAsTest(each) || isCheckConfig(each))) continue;
    const [before, after] = await Promise.all([base.text(from), head.text(path)]);
    changes.push({ path, from, before, after });
  }
  return [...weakenedTests(changes), ...(await loosenedScripts(commands, base, head)), ...loosenedConfig(changes)];
}
