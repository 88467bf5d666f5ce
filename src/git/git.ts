import { execa } from "execa";
import { getCancellationSignal } from "../host/cancellation.js";
import { killGroup } from "../host/processes.js";
import { getErrorMessage } from "../lib/errors.js";
import { GitProcess, GitProcessError } from "./git-process.js";
import type { GitCommand } from "./run-git.js";

type GitEnv = Record<string, string>;

/** Applied to every command. Hooks and background jobs are off, so that only git itself runs on the host. */
const SAFE_CONFIG = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "gc.auto=0",
  "maintenance.auto=false",
  "core.quotePath=false",
  // A recorded commit has to outlast a power cut. git before 2.36 ignores these.
  "core.fsync=committed",
  "core.fsyncMethod=batch",
];

/** A command that prints nothing for this long is stopped. Transfers print their progress, which resets the timer. */
const SILENCE_MS = 10 * 60 * 1000;

let gitProcess: GitProcess | undefined;

/** From now on, git commands are started by a child process. It is for a worker, which is large and runs many. */
export function useGitProcess(): void {
  gitProcess ??= new GitProcess();
}

async function runCommand(command: GitCommand): Promise<string | Buffer> {
  if (!gitProcess) return (await import("./run-git.js")).runGit(command);
  if (gitProcess.hasEnded) gitProcess = new GitProcess();
  return gitProcess.run(command);
}

/** git in one folder, with a fixed environment and config. */
export class Git {
  constructor(
    private readonly cwd: string,
    private readonly env: GitEnv,
    private readonly config: readonly string[] = [],
  ) {}

  with(env: GitEnv, config: readonly string[] = []): Git {
    return new Git(this.cwd, { ...this.env, ...env }, [...this.config, ...config]);
  }

  /** The command's output. Any exit but 0 throws git's own message. */
  async run(args: string[], input?: string): Promise<string> {
    return String(await this.execute({ args, input }));
  }

  /**
   * Like `run`, for a command that talks to a remote. A cancellation or a long silence stops git together with its ssh
   * or HTTP helper. simple-git would signal only git, and then wait for the helper.
   */
  async runRemote(args: string[], input = ""): Promise<string> {
    const signal = getCancellationSignal();
    signal?.throwIfAborted();
    const config = [...SAFE_CONFIG, ...this.config].flatMap((setting) => ["-c", setting]);
    // Outside an activity git stays in the terminal's process group, so that Ctrl-C and ssh's prompts work.
    const detached = signal !== undefined;
    const options = { cwd: this.cwd, env: this.fullEnv(), extendEnv: false, input, detached, reject: false };
    const git = execa("git", [...config, ...args], options);
    function end(): void {
      if (detached && git.pid) killGroup(git.pid);
      else git.kill();
      for (const stream of [git.stdout, git.stderr]) stream.destroy();
    }
    const silence = setTimeout(end, SILENCE_MS);
    for (const stream of [git.stdout, git.stderr]) stream.on("data", () => silence.refresh());
    signal?.addEventListener("abort", end);
    const { failed, isTerminated, stdout, stderr, shortMessage } = await git;
    clearTimeout(silence);
    signal?.removeEventListener("abort", end);
    if (!failed) return stdout;
    signal?.throwIfAborted();
    throw new Error(withoutNoise(isTerminated ? "the remote stopped answering" : stderr || (shortMessage ?? "")));
  }

  async line(args: string[], input?: string): Promise<string> {
    return (await this.run(args, input)).trim();
  }

  /** The NUL-separated output of a command that was given `-z`. */
  async fields(args: string[], input?: string): Promise<string[]> {
    return (await this.run(args, input)).split("\0").slice(0, -1);
  }

  /** Like `line`, but gives undefined if the command fails, which is how git answers "no". */
  async ask(args: string[]): Promise<string | undefined> {
    return this.line(args).catch((error: unknown) => {
      if (error instanceof GitProcessError) throw error;
      return undefined;
    });
  }

  /** Whether `sha` is `tip` or one of its ancestors. */
  async contains(tip: string, sha: string): Promise<boolean> {
    return (await this.ask(["merge-base", tip, sha])) === sha;
  }

  async blob(id: string): Promise<Buffer> {
    return (await this.execute({ args: ["cat-file", "blob", id], isBinary: true })) as Buffer;
  }

  private fullEnv(): GitEnv {
    return { ...this.env, LC_ALL: "C", GIT_TERMINAL_PROMPT: "0" };
  }

  private async execute(command: Pick<GitCommand, "args" | "input" | "isBinary">): Promise<string | Buffer> {
    const config = [...SAFE_CONFIG, ...this.config];
    try {
      return await runCommand({ ...command, cwd: this.cwd, env: this.fullEnv(), config, silenceMs: SILENCE_MS });
    } catch (error) {
      throw error instanceof GitProcessError ? error : new Error(withoutNoise(getErrorMessage(error)));
    }
  }
}

function withoutNoise(message: string): string {
  const lines = message
    .split(/[\r\n]+/)
    .filter((line) => !/^hint:|\d+% \(|^(?:remote: )?(?:Enumerating|Delta compression|Total \d)/.test(line));
  return lines
    .join(" ")
    .replace(/\/\/[^/@\s]+@/g, "//")
    .replace(/\s+/g, " ")
    .trim();
}
