import { isUnder } from "../../domain/gate/tree.js";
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
// git wants to know who would commit, even when it is told not to.
const CONFIG = ["user.name=story-develop", "user.email=story-develop@localhost", "rerere.enabled=false"];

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

/** The files of a tree that have more lines like conflict markers than the merge's two parents have between them. */
export async function filesWithMarkers(
  repo: Git,
  tree: string,
  parents: readonly string[],
  conflicts: readonly string[],
): Promise<string[]> {
  async function counts(of: string, pattern: string, paths: readonly string[]): Promise<Map<string, number>> {
    const args = ["grep", "-z", "-c", "-a", "-E", pattern, of, "--", ...paths];
    const lines = ((await repo.with({ GIT_LITERAL_PATHSPECS: "1" }).ask(args)) ?? "").matchAll(
      /[0-9a-f]+:([^\0]*)\0(\d+)/g,
    );
    return new Map([...lines].map(([, path = "", count]) => [path, Number(count)]));
  }
  async function added(pattern: string, paths: readonly string[]): Promise<string[]> {
    const [now, ...before] = await Promise.all([tree, ...parents].map((of) => counts(of, pattern, paths)));
    const had = (path: string) => before.reduce((sum, each) => sum + (each.get(path) ?? 0), 0);
    return [...(now ?? [])].flatMap(([path, count]) => (count > had(path) ? path : []));
  }
  // The second finds a conflict that has been moved to another file.
  const inConflicts = conflicts.length > 0 ? await added("^(<{7,}|>{7,}|\\|{7,})( |\r?$)|^={7}\r?$", conflicts) : [];
  return [...new Set([...inConflicts, ...(await added(`^>{7,} ${parents.at(-1)}`, []))])];
}
