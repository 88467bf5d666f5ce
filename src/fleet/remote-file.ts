import { reachRemote } from "../forges/remote.js";
import { Checkout, FALLBACK_IDENTITY, PLAIN_FETCH } from "../git/checkout.js";
import type { Git } from "../git/git.js";
import { PLAIN_PUSH } from "../git/origin.js";
import type { Environment } from "../lib/environment.js";
import { getErrorMessage, UnreachableError } from "../lib/errors.js";

/**
 * A file that hosts share on the checkpoint remote. It is one ref, to a commit that holds the file. Each push uses a
 * lease on the commit that it replaces, so of two hosts that write at once, one finds out.
 */
export class RemoteFile {
  private constructor(
    private readonly git: Git,
    private readonly remote: string,
    private readonly ref: string,
    private readonly name: string,
  ) {}

  static async open(repo: string, remote: string, ref: string, name: string, env: Environment): Promise<RemoteFile> {
    const checkout = new Checkout(repo, env);
    const { origin } = await reachRemote(checkout, env, { openPr: false });
    const git = (origin ?? checkout).git.with({}, [...FALLBACK_IDENTITY, "lfs.locksverify=false"]);
    return new RemoteFile(git, remote, ref, name);
  }

  /** Fetches the file's commit, with its history, into the checkout. */
  async fetch(): Promise<{ sha: string; text: string } | undefined> {
    const sha = (await this.runRemote(["ls-remote", this.remote, this.ref])).split("\t")[0];
    if (!sha) return undefined;
    const read = () => this.git.ask(["cat-file", "blob", `${sha}:${this.name}`]);
    let text = await read();
    if (text === undefined) {
      await this.runRemote(["fetch", ...PLAIN_FETCH, this.remote, this.ref]);
      text = await read();
    }
    if (text !== undefined) return { sha, text };
    // Another host has replaced it in between.
    if (!(await this.runRemote(["ls-remote", this.remote, this.ref])).startsWith(sha)) return this.fetch();
    throw new UnreachableError(`${this.ref} on ${this.remote} has no ${this.name}.`);
  }

  /**
   * Pushes the file in place of `expected`, which is undefined for the first. Returns the new commit, or undefined if
   * the remote has a different one.
   */
  async push(
    { text, message, parent }: { text: string; message: string; parent?: string },
    expected: string | undefined,
  ): Promise<string | undefined> {
    const { git } = this;
    const blob = await git.line(["hash-object", "-w", "--stdin"], text);
    const tree = await git.line(["mktree"], `100644 blob ${blob}\t${this.name}\n`);
    const sha = await git.line(["commit-tree", ...(parent ? ["-p", parent] : []), tree], `${message}\n`);
    const lease = `--force-with-lease=${this.ref}:${expected ?? ""}`;
    try {
      await git.runRemote(["push", "--progress", ...PLAIN_PUSH, lease, this.remote, `${sha}:${this.ref}`]);
      return sha;
    } catch (error) {
      if (/stale info|cannot lock ref|failed to update ref/.test(getErrorMessage(error))) return undefined;
      throw toUnreachableError(error);
    }
  }

  /** Deletes the file's ref, unless another commit has taken its place. */
  async delete(sha: string): Promise<void> {
    const lease = `--force-with-lease=${this.ref}:${sha}`;
    await this.git.runRemote(["push", ...PLAIN_PUSH, lease, this.remote, `:${this.ref}`]).catch((error: unknown) => {
      if (!/stale info/.test(getErrorMessage(error))) throw toUnreachableError(error);
    });
  }

  async fetchLfs(sha: string): Promise<void> {
    await this.runRemote(["lfs", "fetch", "--include=", "--exclude=", this.remote, sha]);
  }

  async pushLfs(sha: string): Promise<void> {
    await this.runRemote(["lfs", "push", this.remote, sha]);
  }

  private runRemote(args: string[]): Promise<string> {
    return this.git.runRemote(args).catch((error: unknown) => {
      throw toUnreachableError(error);
    });
  }
}

function toUnreachableError(error: unknown): UnreachableError {
  return new UnreachableError(
    `The checkpoint remote cannot be used: ${getErrorMessage(error)}. Check checkpoint_remote.`,
  );
}
