import { access, constants, realpath, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { findProgram } from "../host/programs.js";
import { type Environment, pickRunVariables } from "../lib/environment.js";
import { getErrorMessage, InputError } from "../lib/errors.js";
import { Git } from "./git.js";

export const FALLBACK_IDENTITY = ["user.name=story-develop", "user.email=story-develop@localhost"];

export interface NewCommit {
  tree: string;
  parent: string;
  /** A second parent. */
  merging?: string | undefined;
  message: string;
}

/** The operator's repository, with the operator's git config. Its files, index and HEAD are never changed. */
export class Checkout {
  readonly git: Git;

  constructor(
    readonly path: string,
    env: Environment,
  ) {
    this.git = new Git(path, pickRunVariables(env));
  }

  /** The checkout that holds `folder`. */
  static async find(folder: string, env: Environment): Promise<Checkout> {
    const fix = "Pass --repo the folder of a git checkout.";
    if (!(await stat(folder).catch(() => undefined))?.isDirectory())
      throw new InputError(`There is no repo at ${folder}: no such folder. ${fix}`);
    if (!(await findProgram("git", env))) throw new InputError("git is not on PATH. Install git 2.32 or later.");
    try {
      const top = await new Checkout(folder, env).git.line(["rev-parse", "--show-toplevel"]);
      return new Checkout(await realpath(top), env);
    } catch (error) {
      throw new InputError(`${folder} is not a usable git repository (${getErrorMessage(error)}). ${fix}`);
    }
  }

  /** Where objects and refs live, also for a linked worktree. */
  async commonDir(): Promise<string> {
    return this.git.line(["rev-parse", "--path-format=absolute", "--git-common-dir"]);
  }

  async resolveCommit(ref: string): Promise<string | undefined> {
    return this.git.ask(["rev-parse", "--verify", "--quiet", `${ref}^{commit}`]);
  }

  /** The base branch of a repo with no `origin`: the named one, else the usual default, else the one checked out. */
  async localBase(named: string | null): Promise<{ branch: string; sha: string }> {
    const configured = await this.git.ask(["config", "init.defaultBranch"]);
    const current = await this.git.ask(["symbolic-ref", "--short", "HEAD"]);
    for (const branch of named ? [named] : [configured, "main", "master", "trunk", current]) {
      const sha = branch && (await this.resolveCommit(`refs/heads/${branch}`));
      if (branch && sha) return { branch, sha };
    }
    if (named) throw new InputError(`${this.path} has no branch "${named}". Check --branch.`);
    throw new InputError(
      `${this.path} has no branch with a commit to start from. Make a first commit, or name the base with --branch.`,
    );
  }

  async hasIdentity(): Promise<boolean> {
    return (await this.git.with({}, ["user.useConfigOnly=true"]).ask(["var", "GIT_COMMITTER_IDENT"])) !== undefined;
  }

  /** The email address that a run's commits get. */
  async email(): Promise<string> {
    const git = this.git.with({}, (await this.hasIdentity()) ? [] : FALLBACK_IDENTITY);
    return /<(.*)>/.exec(await git.line(["var", "GIT_COMMITTER_IDENT"]))?.[1] ?? "";
  }

  async signsCommits(): Promise<boolean> {
    return (await this.git.ask(["config", "--type=bool", "commit.gpgSign"])) === "true";
  }

  /** Makes a commit in another object store, with the identity and signing settings of this checkout. */
  async commitInto(objects: string, commit: NewCommit): Promise<string> {
    const [signs, identified] = await Promise.all([this.signsCommits(), this.hasIdentity()]);
    return this.git
      .with({ GIT_OBJECT_DIRECTORY: objects }, identified ? [] : FALLBACK_IDENTITY)
      .line(
        [
          "commit-tree",
          ...(signs ? ["-S"] : []),
          "-p",
          commit.parent,
          ...(commit.merging ? ["-p", commit.merging] : []),
          commit.tree,
        ],
        `${commit.message}\n`,
      );
  }

  /** Deletes a run's branch, if it is at this commit and is not checked out. */
  async dropBranch(branch: string, sha: string): Promise<void> {
    if ((await this.resolveCommit(`refs/heads/${branch}`)) === sha)
      await this.git.ask(["branch", "--quiet", "-D", branch]);
  }

  /** Fetches a run's commits into this repo. No branch is created unless the refspec names one. */
  async receiveCommits(gitDir: string, refspec = "HEAD"): Promise<void> {
    await this.git.with({}, ["protocol.file.allow=always"]).run(["fetch", ...PLAIN_FETCH, gitDir, refspec]);
  }

  /**
   * Copies a run's branch here. False if the branch could not be moved, because the operator has it checked out or has
   * committed to it; the commits arrive all the same.
   */
  async receive(gitDir: string, branch: string): Promise<boolean> {
    const ref = `refs/heads/${branch}`;
    const fetch = (refspec: string) => this.receiveCommits(gitDir, refspec);
    try {
      await fetch(`${ref}:${ref}`).catch(async (error: unknown) => {
        // Only this run writes the branch, and git holds a lock briefly. So a lock that stays was left by a killed git.
        if (!getErrorMessage(error).includes(`${ref}.lock`)) throw error;
        await sleep(1000);
        await rm(join(await this.commonDir(), `${ref}.lock`), { force: true });
        await fetch(`${ref}:${ref}`);
      });
      return true;
    } catch {
      await fetch(ref);
      return false;
    }
  }
}

/** A fetch that touches the named refs and nothing else, whatever the config says. */
export const PLAIN_FETCH = [
  "--progress",
  "--no-tags",
  "--no-prune",
  "--no-recurse-submodules",
  "--no-write-fetch-head",
  "--refmap=",
];

/** Finds the operator's checkout and its git directory, and checks that the branch can be written there. */
export async function openWritableCheckout(
  repo: string,
  env: Environment,
): Promise<{ checkout: Checkout; commonDir: string }> {
  const checkout = await Checkout.find(repo, env);
  const commonDir = await checkout.commonDir();
  await access(commonDir, constants.W_OK).catch(() => {
    throw new InputError(
      `Cannot write to ${commonDir}, where the branch is kept. Run as its owner, or on a clone of your own.`,
    );
  });
  return { checkout, commonDir };
}
