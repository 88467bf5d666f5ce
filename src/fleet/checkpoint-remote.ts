import type { Environment } from "../lib/environment.js";
import { RemoteFile } from "./remote-file.js";
import { type Checkpoint, checkpointSchema } from "./rules/checkpoint.js";

/**
 * A story's checkpoint on a git remote. Its commit holds the run's record, and has the run's head as its parent. If two
 * hosts both think they own the story, one of them finds out when it pushes.
 */
export class CheckpointRemote {
  private constructor(private readonly file: RemoteFile) {}

  static async open(repo: string, remote: string, taskId: string, env: Environment): Promise<CheckpointRemote> {
    const name = taskId.replace(/[^\w-]/g, (character) => `%${character.charCodeAt(0).toString(16)}`);
    return new CheckpointRemote(
      await RemoteFile.open(repo, remote, `refs/story-develop/${name}`, "checkpoint.json", env),
    );
  }

  /** Fetches the current checkpoint, and its commits into the checkout. */
  async fetch(): Promise<{ sha: string; checkpoint: Checkpoint } | undefined> {
    const found = await this.file.fetch();
    return found && { sha: found.sha, checkpoint: checkpointSchema.parse(JSON.parse(found.text)) };
  }

  fetchLfs(head: string): Promise<void> {
    return this.file.fetchLfs(head);
  }

  /** Returns the new commit, or undefined if the remote has another checkpoint than `expected`. */
  async push(checkpoint: Checkpoint, head: string, expected: string | undefined): Promise<string | undefined> {
    const { lfs, runId } = checkpoint.plan;
    if (lfs) await this.file.pushLfs(head);
    return this.file.push(
      { text: JSON.stringify(checkpoint), message: `Checkpoint of run ${runId}`, parent: head },
      expected,
    );
  }

  /** Deletes the checkpoint, unless another has taken its place. */
  delete(sha: string): Promise<void> {
    return this.file.delete(sha);
  }
}
