import { execa } from "execa";
import { type SimpleGit, simpleGit } from "simple-git";
import { getCancellationSignal } from "../host/cancellation.js";
import { killGroup } from "../host/processes.js";
import { getErrorMessage } from "../lib/errors.js";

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
    try {
      return await this.client(input).raw(args);
    } catch (error) {
      throw new Error(withoutNoise(getErrorMessage(error)));
    }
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
    return this.line(args).catch(() => undefined);
  }

  /** Whether `sha` is `tip` or one of its ancestors. */
  async contains(tip: string, sha: string): Promise<boolean> {
    return (await this.ask(["merge-base", tip, sha])) === sha;
  }

  async blob(id: string): Promise<Buffer> {
    return this.client().binaryCatFile(["blob", id]);
  }

  private fullEnv(): GitEnv {
    return { ...this.env, LC_ALL: "C", GIT_TERMINAL_PROMPT: "0" };
  }

  private client(input?: string): SimpleGit {
    const env = this.fullEnv();
    return (
      simpleGit({
        baseDir: this.cwd,
        config: [...SAFE_CONFIG, ...this.config],
        // Every option, key and variable here is ours or the operator's.
        allowConfig: ["*"],
        allowEnvironment: Object.keys(env),
        unsafe: {
          allowUnsafeOutputPath: true,
          allowUnsafeTemplateDir: true,
          allowUnsafeConfigEnvCount: true,
          allowAbbreviatedOptions: true,
        },
        // The default also completes 50 ms after the exit, which cuts long output short on a busy host.
        completion: { onClose: true, onExit: false },
        timeout: { block: SILENCE_MS },
        input: () => input,
        // By default simple-git treats a failure that prints nothing as a success.
        errors: (error, { exitCode, stdErr }) =>
          exitCode === 0
            ? error
            : stdErr.length > 0
              ? Buffer.concat(stdErr)
              : (error ?? new Error(`git exited ${exitCode}`)),
      })
        .env(env)
        // simple-git sleeps for 50 ms after a command that printed nothing. An empty chunk counts as output.
        .outputHandler((_, stdout) => queueMicrotask(() => stdout.emit("data", Buffer.alloc(0))))
    );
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
