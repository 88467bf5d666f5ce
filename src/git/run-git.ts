import { simpleGit } from "simple-git";

/** One git command. It is plain data, because a worker sends it to another process. */
export interface GitCommand {
  cwd: string;
  env: Record<string, string>;
  config: string[];
  args: string[];
  input?: string | undefined;
  /** The command is stopped if it prints nothing for this long. */
  silenceMs: number;
  /** Set for `cat-file`, to get its output as bytes. */
  isBinary?: boolean;
}

/** Returns the command's output. Any exit but 0 throws git's own message. */
export async function runGit(command: GitCommand): Promise<string | Buffer> {
  const { cwd, env, config, args, input, silenceMs, isBinary } = command;
  const git = simpleGit({
    baseDir: cwd,
    config,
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
    timeout: { block: silenceMs },
    // Given an empty string, simple-git would leave stdin open, and git would wait for it.
    input: () => (input === undefined ? undefined : Buffer.from(input)),
    // By default simple-git treats a failure that prints nothing as a success.
    errors(error, { exitCode, stdErr }) {
      if (exitCode === 0) return error;
      return stdErr.length > 0 ? Buffer.concat(stdErr) : (error ?? new Error(`git exited ${exitCode}`));
    },
  })
    .env(env)
    // simple-git sleeps for 50 ms after a command that printed nothing. An empty chunk counts as output.
    .outputHandler((_, stdout) => queueMicrotask(() => stdout.emit("data", Buffer.alloc(0))));
  return isBinary ? git.binaryCatFile(args.slice(1)) : git.raw(args);
}
