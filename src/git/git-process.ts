// Starting a program copies the parent's page tables. In a worker that takes longer than most git commands do, and
// blocks every other activity meanwhile. So a worker has one small child process start them all.

import { fork } from "node:child_process";
import { getPackageFile } from "../host/package.js";
import type { GitCommand } from "./run-git.js";

export interface GitRequest {
  id: number;
  command: GitCommand;
}

export type GitReply = { id: number; output: string | Buffer } | { id: number; error: string };

/** The git process ended during a command, so the failure is not git's answer. */
export class GitProcessError extends Error {}

export class GitProcess {
  hasEnded = false;
  private lastId = 0;
  private readonly waiting = new Map<number, (reply: GitReply | GitProcessError) => void>();
  private readonly child = fork(getPackageFile("dist/bundled/git/main.js"), {
    cwd: "/",
    env: {},
    execArgv: [],
    serialization: "advanced",
    stdio: ["ignore", "ignore", "inherit", "ipc"],
  });

  constructor() {
    this.child.on("message", (reply: GitReply) => this.waiting.get(reply.id)?.(reply));
    for (const event of ["disconnect", "error"]) this.child.on(event, () => this.end());
    this.child.unref();
    this.child.channel?.unref();
  }

  async run(command: GitCommand): Promise<string | Buffer> {
    if (!this.child.connected) throw new GitProcessError("The process that runs git did not start.");
    const id = ++this.lastId;
    const reply = await new Promise<GitReply | GitProcessError>((resolve) => {
      this.waiting.set(id, resolve);
      this.child.channel?.ref();
      this.child.send({ id, command } satisfies GitRequest);
    });
    this.waiting.delete(id);
    // An idle git process must not keep the worker from exiting.
    if (this.waiting.size === 0) this.child.channel?.unref();
    if (reply instanceof GitProcessError) throw reply;
    if ("error" in reply) throw new Error(reply.error);
    return reply.output;
  }

  private end(): void {
    this.hasEnded = true;
    for (const resolve of this.waiting.values()) resolve(new GitProcessError("The process that runs git has ended."));
  }
}
