import { once } from "node:events";
import { execa, type ResultPromise } from "execa";
import { killGroup } from "../host/processes.js";
import { type Environment, pickBasicVariables, pickNamedVariables, pickProxyVariables } from "../lib/environment.js";
import type { Program } from "./engine.js";
import { findHostProgram } from "./pinned.js";

const TIMEOUT_MS = 60_000;

const OPTIONS = { extendEnv: false, reject: false, detached: true, cwd: "/", stderr: "ignore" } as const;

interface HostCommand {
  argv(path: string): [string, ...string[]];
  /** The CLI's own variables. They must not include an API key, which it would use in place of its login. */
  variables: Record<string, string>;
}

/**
 * Runs the host's own agent CLI with its login until `use` returns. The CLI is detached, because if it were killed along
 * with this process between spending a refresh token and saving the next one, its owner would be logged out.
 */
export async function withHostCli<T>(
  program: Program,
  env: Environment,
  { argv, variables }: HostCommand,
  use: (cli: ResultPromise<typeof OPTIONS>) => Promise<T>,
): Promise<T> {
  const path = await findHostProgram(program, env);
  if (!path) throw new Error(`${program.name} is not installed`);
  const [file, ...args] = argv(path);
  const keyring = pickNamedVariables(env, ["DBUS_SESSION_BUS_ADDRESS"]);
  const cliEnv = { ...pickBasicVariables(env), ...pickProxyVariables(env), ...keyring, ...variables };
  const cli = execa(file, args, { ...OPTIONS, env: cliEnv });
  const timedOut = once(AbortSignal.timeout(TIMEOUT_MS), "abort").then(() => {
    throw new Error(`${program.name} did not answer in ${TIMEOUT_MS / 1000} s`);
  });
  try {
    return await Promise.race([use(cli), timedOut]);
  } finally {
    if (cli.pid) killGroup(cli.pid);
  }
}
