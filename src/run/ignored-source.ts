import { isToolOutput, pickIgnoredSource } from "../checks/rules/ignored-source.js";
import { CommitFiles } from "../git/commit-files.js";
import type { Git } from "../git/git.js";
import { isUnder } from "../lib/file-tree.js";

const BY_GITIGNORE = "--exclude-per-directory=.gitignore";
/** A limit on the paths to search, because they are passed on a command line. */
const MAX_SEARCHED = 1000;

/**
 * Lists the source files in a working tree that its .gitignore keeps out of `tree`, except those that the file
 * `ownExcludes` lists.
 */
export async function findIgnoredSource(git: Git, tree: string, ownExcludes: string): Promise<string[]> {
  const list = (...args: string[]) => git.fields(["ls-files", "-z", "--others", "--ignored", ...args]);
  // List folders first, so that a folder such as node_modules is never listed file by file.
  const topmost = await list("--directory", BY_GITIGNORE);
  if (topmost.length === 0) return [];
  const [ours, head] = await Promise.all([
    list("--directory", `--exclude-from=${ownExcludes}`),
    CommitFiles.of(git, tree),
  ]);
  const isOurs = (path: string) => ours.some((each) => isUnder(path, each.replace(/\/$/, "")));
  const suspects = topmost.filter((path) => !isOurs(path) && !isToolOutput(path, head)).slice(0, MAX_SEARCHED);
  if (suspects.length === 0) return [];
  const paths = await list(BY_GITIGNORE, "--", ...suspects.map((path) => `:(top,literal)${path}`));
  return pickIgnoredSource(
    paths.filter((path) => !isOurs(path)),
    head,
  );
}
