import { constants } from "node:fs";
import { cp, mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import type { Checkout } from "../git/checkout.js";
import { GITLINK } from "../git/commit-files.js";
import type { Git } from "../git/git.js";
import { exists } from "../host/files.js";
import { emptyFolder, removePipes, removeTree } from "../host/trees.js";
import type { Plan } from "./rules/plan.js";

/** What all of a run's work trees share. */
export interface WorkTreeSource {
  runPath: string;
  plan: Pick<Plan, "lfs" | "submodules" | "settings">;
  /** git on the run's private directory. */
  git: Git;
  /** The operator's checkout. */
  checkout: Checkout;
}

/** A folder that is checked out from a run's git directory: the coder's, or a copy for a check or a reviewer. */
export class WorkTree {
  constructor(
    private readonly source: WorkTreeSource,
    readonly folder: string,
    readonly index: string,
  ) {}

  /** Replaces whatever is in the folder with a commit's files. */
  async create(sha: string): Promise<void> {
    await Promise.all([rm(this.index, { force: true }), emptyFolder(this.folder)]);
    await this.checkOut(sha);
  }

  /** Switches to a commit, and writes any of its files that are missing, the submodules and the copied files. */
  async checkOut(sha: string): Promise<void> {
    const { submodules, settings } = this.source.plan;
    await this.switchTo(sha);
    if (submodules.length > 0) await this.overlay("submodules");
    if (settings.copyFiles.length > 0) await this.overlay("copied");
    // The sandbox mounts the git directory here.
    await mkdir(join(this.folder, ".git"), { recursive: true });
  }

  /** Like `checkOut`, for the commit's own files only. */
  async switchTo(sha: string): Promise<void> {
    await (await this.openGit()).run(["read-tree", "--reset", "-u", sha]);
  }

  /**
   * Copies in files that are not in the commit. `cp` refuses to write a folder over a link, so no link can lead it out
   * of the tree.
   */
  async overlay(name: "submodules" | "copied"): Promise<void> {
    await cp(join(this.source.runPath, name), this.folder, {
      recursive: true,
      verbatimSymlinks: true,
      mode: constants.COPYFILE_FICLONE,
    });
  }

  /** Stages everything and returns the id of the tree. */
  async snapshot(): Promise<string> {
    const git = await this.openGit();
    await removePipes(this.folder);
    try {
      await this.stageAll(git);
    } catch {
      // An agent can leave files that their owner may not read.
      await execa("chmod", ["-R", "u+rwX", this.folder], { reject: false });
      await this.stageAll(git);
    }
    // Unstage the copied files. The coder can edit .gitignore, which overrides our exclude list.
    const copied = this.source.plan.settings.copyFiles.map((path) => `:(top,literal)${path}`);
    if (copied.length > 0)
      await git.run(["rm", "--cached", "--force", "-r", "--quiet", "--ignore-unmatch", "--", ...copied]);
    return git.line(["write-tree"]);
  }

  /** Like `snapshot`, with only the edits and new files that `shouldKeep` accepts. */
  async snapshotSome(shouldKeep: (path: string, added: boolean) => boolean): Promise<string> {
    const git = await this.openGit();
    await removePipes(this.folder);
    const edited = await git.fields(["ls-files", "-z", "--modified", ...this.pathspec]);
    const added = await git.fields(["ls-files", "-z", "--others", "--exclude-standard"]);
    const kept = [
      ...edited.filter((path) => shouldKeep(path, false)),
      ...added.filter((path) => !path.endsWith("/") && shouldKeep(path, true)),
    ];
    if (kept.length > 0)
      await git.run(
        ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"],
        kept.map((path) => `${path}\0`).join(""),
      );
    return git.line(["write-tree"]);
  }

  async readStagedTree(): Promise<string> {
    return (await this.openGit()).line(["write-tree"]);
  }

  /** The topmost paths that the commit does not have, ignored or not. */
  async listUntracked(): Promise<string[]> {
    const git = await this.openGit();
    return (await git.fields(["ls-files", "-z", "--others", "--directory"])).map((path) => path.replace(/\/$/, ""));
  }

  /** The caller is the tree's only user, so any index lock was left by a killed process and is removed. */
  async openGit(): Promise<Git> {
    await rm(`${this.index}.lock`, { force: true });
    const config = this.source.plan.lfs ? await this.buildLfsConfig() : [];
    return this.source.git.with({ GIT_WORK_TREE: this.folder, GIT_INDEX_FILE: this.index }, config);
  }

  private get pathspec(): string[] {
    // Exclude submodules. Otherwise git would run inside their folders, with whatever config an agent had put there.
    return ["--", ":/", ...this.source.plan.submodules.map((path) => `:(top,exclude,literal)${path}`)];
  }

  /**
   * LFS uses the operator's local store and no server, so a pointer or a .lfsconfig in the tree cannot make it fetch
   * anything.
   */
  private async buildLfsConfig(): Promise<string[]> {
    return [
      "filter.lfs.process=git-lfs filter-process",
      "filter.lfs.required=true",
      `lfs.storage=${join(await this.source.checkout.commonDir(), "lfs")}`,
      "lfs.url=file:///dev/null",
      "lfs.skipdownloaderrors=true",
    ];
  }

  /**
   * Stages all changes. If an agent made a repository inside the tree, its `.git` is removed and its files are staged
   * like any others.
   */
  private async stageAll(git: Git): Promise<void> {
    for (;;) {
      const untracked = await git.fields(["ls-files", "-z", "--others", "--exclude-standard"]);
      let nested = untracked.filter((path) => path.endsWith("/"));
      if (nested.length === 0) {
        await git.run(["add", "--all", ...this.pathspec]);
        // The fields alternate between a change's modes and ids, and its path.
        const changes = await git.fields(["diff-index", "--cached", "-z", "--raw", "HEAD"]);
        nested = changes
          .filter((_, index) => index % 2 === 1 && changes[index - 1]?.split(" ")[1] === GITLINK)
          .filter((path) => !this.source.plan.submodules.includes(path));
        if (nested.length === 0) return;
        await git.run(["update-index", "--force-remove", "--", ...nested]);
      }
      for (const path of nested) {
        const metadata = join(this.folder, path, ".git");
        if (!(await exists(metadata)))
          throw new Error(`Cannot commit the repository nested at ${path}. Remove it from ${this.folder}.`);
        await removeTree(metadata);
      }
    }
  }
}
