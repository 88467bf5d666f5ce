import { getErrorMessage } from "../lib/errors.js";
import { isUnder } from "../lib/file-tree.js";
import { FALLBACK_IDENTITY } from "./checkout.js";
import type { Git } from "./git.js";

export interface TrialMerge {
  /** What the working tree now holds, conflict markers included. */
  tree: string;
  /** Files that both sides changed, and that now have markers. */
  text: string[];
  /** Binary files, links and submodules that both sides changed, and files that one side renamed or deleted. */
  other: string[];
  /** Generated files that conflicted. */
  generated: string[];
}

const FILE_MODES = ["100644", "100755"];
// git needs an identity to merge, even with --no-commit.
const CONFIG = [...FALLBACK_IDENTITY, "rerere.enabled=false"];

/** Merges a commit into a working tree, and stages the result. Generated paths that conflict take that commit's side. */
export async function mergeInto(worktree: Git, other: string, generated: readonly string[]): Promise<TrialMerge> {
  const git = worktree.with({ GIT_LITERAL_PATHSPECS: "1" }, CONFIG);
  const failure = await git.run(["merge", "--no-commit", "--no-ff", "--no-verify", other]).then(
    () => undefined,
    (error: unknown) => error,
  );
  const sides = new Map<string, Map<string, { mode: string; id: string }>>();
  for (const entry of await git.fields(["ls-files", "-z", "--unmerged"])) {
    const [mode = "", id = "", stage = ""] = entry.slice(0, entry.indexOf("\t")).split(" ");
    const path = entry.slice(entry.indexOf("\t") + 1);
    sides.set(path, (sides.get(path) ?? new Map()).set(stage, { mode, id }));
  }
  if (failure && sides.size === 0) throw failure;

  const merge: TrialMerge = { tree: "", text: [], other: [], generated: [] };
  for (const [path, stages] of sides) {
    const [ours, theirs] = [stages.get("2"), stages.get("3")];
    if (generated.some((prefix) => isUnder(path, prefix))) {
      await git.run(theirs ? ["checkout", other, "--", path] : ["rm", "--quiet", "--force", "--", path]);
      merge.generated.push(path);
      continue;
    }
    const plain = [ours, theirs].every((side) => FILE_MODES.includes(side?.mode ?? ""));
    // git leaves no markers in what it takes for binary, by its bytes or by its attributes.
    const marked = plain && (await git.ask(["grep", "-I", "-l", "-E", `^>{7,} ${other}`, "--", path])) !== undefined;
    merge[marked && !(await isLfsPointer(git, ours?.id ?? "")) ? "text" : "other"].push(path);
  }
  if (merge.other.length > 0) return merge;
  if (merge.text.length > 0)
    await git.run(["update-index", "-z", "--stdin"], merge.text.map((path) => `${path}\0`).join(""));
  await git.run(["merge", "--quit"]);
  return { ...merge, tree: await git.line(["write-tree"]) };
}

async function isLfsPointer(git: Git, id: string): Promise<boolean> {
  const small = Number(await git.line(["cat-file", "-s", id])) < 1024;
  return small && (await git.blob(id)).toString().startsWith("version https://git-lfs");
}

/** Each kind of marker is counted separately, because a line of seven `=` can also underline a heading. */
const MARKERS = ["^<{7,}( |\r?$)", "^>{7,}( |\r?$)", "^\\|{7,}( |\r?$)", "^={7}\r?$"];

/** The files of a tree that have more lines like a conflict marker than a clean merge of the two parents would. */
export async function findFilesWithMarkers(
  repo: Git,
  tree: string,
  [ours, theirs]: readonly [string, string],
  conflicts: readonly string[],
): Promise<string[]> {
  const git = repo.with({ GIT_LITERAL_PATHSPECS: "1" });
  const forkPoint = await git.line(["merge-base", ours, theirs]);
  async function countMatches(of: string, pattern: string, paths: readonly string[]): Promise<Map<string, number>> {
    const found = await git
      .run(["grep", "-z", "-c", "-a", "-E", pattern, of, "--", ...paths])
      .catch((error: unknown) => {
        // git grep exits 1 when nothing matches.
        if (!getErrorMessage(error).endsWith("git exited 1")) throw error;
        return "";
      });
    return new Map(
      [...found.matchAll(/[0-9a-f]+:([^\0]*)\0(\d+)/g)].map(([, path = "", count]) => [path, Number(count)]),
    );
  }
  async function findAdded(pattern: string, paths: readonly string[]): Promise<string[]> {
    const now = await countMatches(tree, pattern, paths);
    const before =
      now.size > 0 ? await Promise.all([ours, theirs, forkPoint].map((of) => countMatches(of, pattern, paths))) : [];
    return [...now].flatMap(([path, count]) => {
      const [one = 0, other = 0, shared = 0] = before.map((each) => each.get(path) ?? 0);
      return count > Math.max(one, other, one + other - shared) ? path : [];
    });
  }
  const inConflicts = conflicts.length > 0 ? MARKERS.map((pattern) => findAdded(pattern, conflicts)) : [];
  // The search of all files finds a conflict that was moved to another file.
  return [...new Set((await Promise.all([...inConflicts, findAdded(`^>{7,} ${theirs}`, [])])).flat())];
}
