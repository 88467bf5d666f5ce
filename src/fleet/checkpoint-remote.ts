import { reachRemote } from "../forges/remote.js";
import { Checkout, FALLBACK_IDENTITY, PLAIN_FETCH } from "../git/checkout.js";
import type { Git } from "../git/git.js";
import { PLAIN_PUSH } from "../git/origin.js";
import type { Environment } from "../lib/environment.js";
import { getErrorMessage, UnreachableError } from "../lib/errors.js";
import { type Checkpoint, checkpointSchema } from "./rules/checkpoint.js";

const FILE = "checkpoint.json";

/**
 * A story's checkpoint on a git remote. It is one ref, to a commit that holds the run's record and has the run's head
 * as its parent. Each push uses a lease on the commit that it replaces, so if two hosts both think they own the story,
 * one of them finds out.
 */
export class CheckpointRemote {
  private constructor(
    private readonly git: Git,
    private readonly remote: string,
    private readonly ref: string,
  ) {}

  static async open(repo: string, remote: string, taskId: string, env: Environment): Promise<CheckpointRemote> {
    const checkout = new Checkout(repo, env);
    const { origin } = await reachRemote(checkout, env, { openPr: false });
    const name = taskId.replace(/[^\w-]/g, (character) => `%${character.charCodeAt(0).toString(16)}`);
    return new CheckpointRemote((origin ?? checkout).git, remote, `refs/story-develop/${name}`);
  }

  /** Fetches the current checkpoint, and its commits into the checkout. */
  async fetch(): Promise<{ sha: string; checkpoint: Checkpoint } | undefined> {
    const sha = (await this.runRemote(["ls-remote", this.remote, this.ref])).split("\t")[0];
    if (!sha) return undefined;
    const read = () => this.git.ask(["cat-file", "blob", `${sha}:${FILE}`]);
    let text = await read();
    if (text === undefined) {
      await this.runRemote(["fetch", ...PLAIN_FETCH, this.remote, this.ref]);
      text = await read();
    }
    if (text === undefined)
      throw new UnreachableError(`${this.ref} changed on ${this.remote} while it was being read.`);
    return { sha, checkpoint: checkpointSchema.parse(JSON.parse(text)) };
  }

  async fetchLfs(head: string): Promise<void> {
    await this.runRemote(["lfs", "fetch", "--include=", "--exclude=", this.remote, head]);
  }

  /**
   * Pushes a checkpoint in place of `expected`, which is undefined for the first. Returns the new commit, or undefined
   * if the remote has a different checkpoint.
   */
  async push(checkpoint: Checkpoint, head: string, expected: string | undefined): Promise<string | undefined> {
    const git = this.git.with({}, [...FALLBACK_IDENTITY, "lfs.locksverify=false"]);
    const blob = await git.line(["hash-object", "-w", "--stdin"], JSON.stringify(checkpoint));
    const tree = await git.line(["mktree"], `100644 blob ${blob}\t${FILE}\n`);
    const sha = await git.line(["commit-tree", "-p", head, tree], `Checkpoint of run ${checkpoint.plan.runId}\n`);
    const lease = `--force-with-lease=${this.ref}:${expected ?? ""}`;
    try {
      if (checkpoint.plan.lfs) await git.runRemote(["lfs", "push", this.remote, head]);
      await git.runRemote(["push", "--progress", ...PLAIN_PUSH, lease, this.remote, `${sha}:${this.ref}`]);
      return sha;
    } catch (error) {
      if (/stale info|cannot lock ref/.test(getErrorMessage(error))) return undefined;
      throw this.toUnreachableError(error);
    }
  }

  /** Deletes the checkpoint, unless another has taken its place. */
  async delete(sha: string): Promise<void> {
    const lease = `--force-with-lease=${this.ref}:${sha}`;
    await this.git.runRemote(["push", ...PLAIN_PUSH, lease, this.remote, `:${this.ref}`]).catch((error: unknown) => {
      if (!/stale info/.test(getErrorMessage(error))) throw this.toUnreachableError(error);
    });
  }

  private runRemote(args: string[]): Promise<string> {
    return this.git.runRemote(args).catch((error: unknown) => {
      throw this.toUnreachableError(error);
    });
  }

  private toUnreachableError(error: unknown): UnreachableError {
    return new UnreachableError(
      `The checkpoint remote cannot be used: ${getErrorMessage(error)}. Check checkpoint_remote.`,
    );
  }
}
