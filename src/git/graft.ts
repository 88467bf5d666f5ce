import type { Git } from "./git.js";
import type { Graft } from "./rules/graft.js";

/**
 * Applies grafts in a git directory of our own. They decide merge bases there, and are never part of what is pushed.
 * Without them, a branch conflicts with its squashed parent wherever it has changed that parent's lines.
 */
export async function applyGrafts(git: Git, grafts: readonly Graft[]): Promise<void> {
  for (const { commit, parent } of grafts) {
    const parents = await git.ask(["rev-parse", `${commit}^@`]);
    if (!parents || !(await git.ask(["cat-file", "-t", parent])) || (await git.contains(commit, parent))) continue;
    await git.run(["replace", "--force", "--graft", commit, ...parents.split("\n"), parent]);
  }
}
