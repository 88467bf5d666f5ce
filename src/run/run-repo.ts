import { randomUUID } from "node:crypto";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Checkout, type NewCommit } from "../git/checkout.js";
import { CommitFiles, type TreeEntry } from "../git/commit-files.js";
import { copyIgnoredFiles } from "../git/copied-files.js";
import { Git } from "../git/git.js";
import { applyGrafts } from "../git/graft.js";
import { mergeInto, type TrialMerge } from "../git/merge.js";
import type { Graft } from "../git/rules/graft.js";
import { PromiseCache } from "../host/promise-cache.js";
import { type Environment, pickBasicVariables } from "../lib/environment.js";
import { copyHistory } from "./copy-history.js";
import { fetchGitDependencies } from "./git-dependencies.js";
import { findIgnoredSource } from "./ignored-source.js";
import { getBehaviour } from "./rules/kinds/index.js";
import { getStartCommit, type Plan } from "./rules/plan.js";
import { exportSubmodules } from "./submodules.js";
import { WorkTree, type WorkTreeSource } from "./work-tree.js";

/** Files that a project's tools leave behind. They are never committed, even if the repo does not ignore them. */
const TOOL_OUTPUT = [
  ".handoff/",
  "node_modules",
  "__pycache__/",
  "*.pyc",
  "*.egg-info/",
  ".venv",
  ".tox/",
  ".pytest_cache/",
  ".mypy_cache/",
  ".ruff_cache/",
  ".coverage",
  ".nyc_output/",
  ".eslintcache",
  "*.tsbuildinfo",
  ".DS_Store",
  ".gradle/",
];

// Read by git inside the sandbox, where owners and inodes differ from the host's.
const SANDBOX_CONFIG = "[core]\n\tbare = false\n\tcheckStat = minimal\n\ttrustctime = false\n\tquotePath = false\n";
const HOST_CONFIG = [
  "core.checkStat=default",
  "core.trustctime=true",
  "core.excludesFile=/dev/null",
  "core.attributesFile=/dev/null",
  // Use all cores to check out a large tree.
  "checkout.workers=0",
];

const OBJECT_ID = /^[0-9a-f]{40,64}$/;
/** Every step asks for the trees of the same few commits, and a commit's tree never changes. */
const treesOfCommits = new PromiseCache<string>(1000);

type RepoPlan = Pick<Plan, "repo" | "base" | "trunk" | "branch" | "lfs" | "submodules" | "kind" | "settings">;

/**
 * A run's private git directory. Sandboxes mount it read-only. Only the host writes to it, using only our git config,
 * so no file in a work tree can make git run a program.
 */
export class RunRepo {
  readonly gitDir: string;
  readonly worktree: string;
  /** Bare copies of the repositories that the project installs from. */
  readonly gitDependencies: string;
  /** For commands that need no working tree. */
  readonly git: Git;
  private readonly checkout: Checkout;
  private readonly treeSource: WorkTreeSource;
  private readonly coderTree: WorkTree;

  constructor(
    private readonly runPath: string,
    private readonly plan: RepoPlan,
    private readonly env: Environment,
  ) {
    this.gitDir = join(runPath, "git");
    this.worktree = join(runPath, "worktree");
    this.gitDependencies = join(runPath, "git-dependencies");
    this.checkout = new Checkout(plan.repo, env);
    const isolated = {
      ...pickBasicVariables(env),
      GIT_CONFIG_GLOBAL: "/dev/null",
      GIT_CONFIG_NOSYSTEM: "1",
      GIT_DIR: this.gitDir,
    };
    this.git = new Git(runPath, isolated, HOST_CONFIG);
    this.treeSource = { runPath, plan, git: this.git, checkout: this.checkout };
    this.coderTree = new WorkTree(this.treeSource, this.worktree, join(this.gitDir, "index"));
  }

  /** Copies the history of the commit to start from, with its tags and the base's branch, and checks it out for the coder. */
  async create(start = getStartCommit(this.plan)): Promise<void> {
    const { base, branch } = this.plan;
    const format = base.sha.length === 64 ? "sha256" : "sha1";
    await this.git.run([
      "init",
      "--quiet",
      "--bare",
      "--template=",
      `--object-format=${format}`,
      `--initial-branch=${branch}`,
    ]);
    await copyHistory(this.git, this.plan, start);
    await mkdir(join(this.gitDir, "info"), { recursive: true });
    await Promise.all([
      writeFile(join(this.gitDir, "config"), SANDBOX_CONFIG, { flag: "a" }),
      writeFile(join(this.gitDir, "info/exclude"), `${TOOL_OUTPUT.join("\n")}\n`),
      // This overrides the tree's .gitattributes, so that a change cannot hide its diff by marking files as binary.
      writeFile(join(this.gitDir, "info/attributes"), "* !diff\n"),
    ]);
    await mkdir(join(this.runPath, "submodules"));
    const { copyFiles } = this.plan.settings;
    if (copyFiles.length > 0) {
      await copyIgnoredFiles(
        this.plan.repo,
        copyFiles,
        await CommitFiles.of(this.git, base.sha),
        join(this.runPath, "copied"),
      );
      await this.ignore(copyFiles);
    }
    // A run that merges exports its submodules later, because the merge decides which commits they are pinned at.
    if (this.plan.submodules.length > 0 && !getBehaviour(this.plan).mergesCommit) await this.exportSubmodules(start);
    await this.restoreWorktree(start);
  }

  /** Creates the coder's worktree afresh from a commit. */
  async restoreWorktree(sha: string): Promise<void> {
    await this.coderTree.create(sha);
  }

  /** Returns a message for each dependency that could not be fetched. */
  fetchGitDependencies(urls: readonly string[]): Promise<string[]> {
    return fetchGitDependencies(this.checkout, urls, this.gitDependencies, this.env);
  }

  /** Merges a commit into the coder's worktree without committing. */
  async merge(other: string, generated: readonly string[], grafts: readonly Graft[]): Promise<TrialMerge> {
    if (grafts.length > 0) {
      const parents = grafts.map(({ parent }) => parent);
      await this.git.run([
        "fetch",
        "--update-shallow",
        "--no-tags",
        "--no-write-fetch-head",
        this.plan.repo,
        ...parents,
      ]);
      await applyGrafts(this.git, grafts);
    }
    const merge = await mergeInto(await this.coderTree.openGit(), other, generated);
    if (this.plan.submodules.length > 0 && merge.other.length === 0) {
      await this.exportSubmodules(merge.tree);
      await this.coderTree.overlay("submodules");
    }
    return merge;
  }

  /** A work tree besides the coder's, with its own index file next to it. */
  getWorkTree(folder: string): WorkTree {
    return new WorkTree(this.treeSource, folder, `${folder}.index`);
  }

  async resolveTree(sha: string): Promise<string> {
    const read = () => this.git.line(["rev-parse", `${sha}^{tree}`]);
    return OBJECT_ID.test(sha) ? treesOfCommits.get(`${this.gitDir} ${sha}`, read) : read();
  }

  /** Stages everything in the coder's worktree and returns the id of the tree. */
  async snapshotWorktree(): Promise<string> {
    return this.coderTree.snapshot();
  }

  /** The source files in the coder's tree that the repo's .gitignore keeps out of `tree`. */
  async findIgnoredSource(tree: string): Promise<string[]> {
    return findIgnoredSource(await this.coderTree.openGit(), tree, join(this.gitDir, "info/exclude"));
  }

  /** Adds paths to the exclude list, so that they are not committed. */
  async ignore(paths: readonly string[]): Promise<void> {
    const patterns = paths.map((path) => `/${path.replace(/[\\*?[ ]/g, "\\$&").replaceAll("\n", "?")}\n`);
    await writeFile(join(this.gitDir, "info/exclude"), patterns.join(""), { flag: "a" });
  }

  /** Stores a file's text, for `buildTree`. */
  async storeFile(path: string, text: string, mode = "100644"): Promise<TreeEntry> {
    const id = await this.git.line(["hash-object", "-w", "--stdin"], text);
    return { mode, id, path, size: Buffer.byteLength(text) };
  }

  /** Returns a commit's tree with some files replaced. An entry that has only a path removes that file. */
  async buildTree(sha: string, entries: readonly (TreeEntry | { path: string })[]): Promise<string> {
    const index = join(this.runPath, `${randomUUID()}.index`);
    const git = this.git.with({ GIT_INDEX_FILE: index });
    const lines = entries.map((entry) => {
      const object = "id" in entry ? `${entry.mode} ${entry.id}` : `0 ${"0".repeat(sha.length)}`;
      return `${object}\t${entry.path}\0`;
    });
    try {
      await git.run(["read-tree", sha]);
      await git.run(["update-index", "--replace", "-z", "--index-info"], lines.join(""));
      return await git.line(["write-tree"]);
    } finally {
      await rm(index, { force: true });
    }
  }

  /** Commits a tree on a parent and moves the branch there. Does nothing if the branch is already at such a commit. */
  async commit(commit: NewCommit): Promise<string> {
    const [head = "", tree, parent] = (await this.git.line(["log", "-1", "--format=%H %T %P", "HEAD"])).split(" ");
    if (tree === commit.tree && parent === commit.parent) return head;
    const sha = await this.checkout.commitInto(join(this.gitDir, "objects"), commit);
    await rm(join(this.gitDir, `refs/heads/${this.plan.branch}.lock`), { force: true });
    await rm(join(this.gitDir, "HEAD.lock"), { force: true });
    await this.git.run(["update-ref", "HEAD", sha]);
    return sha;
  }

  /** Makes a commit that no branch points to, to find out early whether signing works. */
  async checkCommit(): Promise<void> {
    const parent = this.plan.base.sha;
    await this.checkout.commitInto(join(this.gitDir, "objects"), {
      tree: await this.resolveTree(parent),
      parent,
      message: "probe",
    });
  }

  /** Updates the coder's worktree to a commit that the host made on top of the coder's. */
  async syncWorktree(sha: string): Promise<void> {
    await this.coderTree.switchTo(sha);
  }

  /** Copies the branch to the operator's repo. See `Checkout.receive`. */
  async publish(): Promise<boolean> {
    return this.checkout.receive(this.gitDir, this.plan.branch);
  }

  private async exportSubmodules(tree: string): Promise<void> {
    const files = await CommitFiles.of(this.git, tree);
    const { trunk, base } = this.plan;
    await exportSubmodules(
      this.checkout,
      trunk ? { git: this.checkout.git, files, trusted: trunk.sha } : { git: this.git, files, trusted: base.sha },
      join(this.runPath, "submodules"),
      this.env,
    );
  }
}
