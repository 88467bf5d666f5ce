import { copyFile, mkdir, mkdtemp } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { unlessMissing } from "../host/files.js";
import { removeTree } from "../host/trees.js";
import { type Environment, pickBasicVariables } from "../lib/environment.js";
import type { Checkout } from "./checkout.js";
import { Git } from "./git.js";
import { applyGrafts } from "./graft.js";
import { mergeInto } from "./merge.js";
import type { Graft } from "./rules/graft.js";

/** A commit to merge, and what its merge commit calls it. */
export interface NamedCommit {
  sha: string;
  name: string;
}

export interface MergedCommits {
  /** The merge of all the commits, or of those before the conflict. */
  sha: string;
  conflict?: NamedCommit & { paths: string[] };
}

/**
 * Merges commits into `start`, in order, until one conflicts. The new commits are stored in the checkout, whose files
 * and refs are not touched. The merges are made in a temporary git directory with none of the operator's config, so no
 * attribute in a commit can make git run a program.
 */
export async function mergeCommits(
  checkout: Checkout,
  { start, commits, grafts }: { start: string; commits: readonly NamedCommit[]; grafts: readonly Graft[] },
  env: Environment,
): Promise<MergedCommits> {
  const folder = await mkdtemp(join(tmpdir(), "story-develop-merge-"));
  try {
    const commonDir = await checkout.commonDir();
    const git = await createScratchRepo(folder, commonDir, start, env);
    await applyGrafts(git, grafts);
    let sha = start;
    for (const commit of commits) {
      if (await git.contains(sha, commit.sha)) continue;
      if (await checkout.git.contains(commit.sha, sha)) {
        sha = commit.sha;
        continue;
      }
      await git.run(["update-ref", "--no-deref", "HEAD", sha]);
      await git.run(["read-tree", "--reset", "-u", sha]);
      const { tree, text, other } = await mergeInto(git, commit.sha, []);
      const paths = [...text, ...other].sort();
      if (paths.length > 0) return { sha, conflict: { ...commit, paths } };
      const merge = { tree, parent: sha, merging: commit.sha, message: `Merge ${commit.name}` };
      sha = await checkout.commitInto(join(commonDir, "objects"), merge);
    }
    return { sha };
  } finally {
    await removeTree(folder);
  }
}

/** An empty work tree and git directory that use the checkout's objects. */
async function createScratchRepo(folder: string, commonDir: string, sha: string, env: Environment): Promise<Git> {
  const [gitDir, tree] = [join(folder, "git"), join(folder, "tree")];
  await mkdir(tree);
  const isolated = { ...pickBasicVariables(env), GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  const git = new Git(tree, { ...isolated, GIT_DIR: gitDir, GIT_WORK_TREE: tree }, ["core.attributesFile=/dev/null"]);
  await git.run(["init", "--quiet", "--template=", `--object-format=${sha.length === 64 ? "sha256" : "sha1"}`]);
  await unlessMissing(copyFile(join(commonDir, "shallow"), join(gitDir, "shallow")));
  return git.with({ GIT_OBJECT_DIRECTORY: join(commonDir, "objects") });
}
