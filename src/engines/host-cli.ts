import { once } from "node:events";
import { execa, type ResultPromise } from "execa";
import { killGroup } from "../host/processes.js";
import { type Environment, loginEnvironment } from "../lib/environment.js";
import { hostPrograms } from "./programs.js";
import type { Tool } from "./rules/agents.js";

const TIMEOUT_MS = 60_000;

const OPTIONS = { extendEnv: false, reject: false, detached: true, cwd: "/", stderr: "ignore" } as const;

interface HostCommand {
  argv(program: string): [string, ...string[]];
  variables?: Record<string, string>;
}

/**
 * Runs the host's own agent CLI on its login, for as long as `use` takes. It has a session of its own: if it were killed
 * with this process between spending a refresh token and saving the next, its owner would be logged out.
 */
export async function withHostCli<T>(
  tool: Tool,
  env: Environment,
  { argv, variables }: HostCommand,
  use: (cli: ResultPromise<typeof OPTIONS>) => Promise<T>,
): Promise<T> {
  const program = (await hostPrograms([tool], env))[tool];
  if (!program) throw new Error(`${tool} is not installed`);
  const [file, ...args] = argv(program);
  const cli = execa(file, args, { ...OPTIONS, env: { ...loginEnvironment(env), ...variables } });
  const timedOut = once(AbortSignal.timeout(TIMEOUT_MS), "abort").then(() => {
    throw new Error(`${tool} did not answer in ${TIMEOUT_MS / 1000} s`);
  });
  try {
    return await Promise.race([use(cli), timedOut]);
  } finally {
    if (cli.pid) killGroup(cli.pid);
  }
}
