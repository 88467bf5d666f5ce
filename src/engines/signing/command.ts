import { execa } from "execa";
import { getUserHome } from "../../host/home.js";
import { getPackageFile } from "../../host/package.js";
import type { Environment } from "../../lib/environment.js";
import { InputError } from "../../lib/errors.js";
import { listSecrets, redact } from "../../lib/secrets.js";
import { clip, toOneLine } from "../../lib/text.js";

/** Long enough for a person who is at the machine to finish a sign-in in the browser. */
const TIMEOUT_MS = 60_000;

/** Runs one of the user's own commands, and returns what it printed. `name` is the setting that holds the command. */
export function runShellCommand(name: string, command: string, env: Environment): Promise<string> {
  return run(name, ["/bin/sh", "-c", command], env);
}

/**
 * Asks a cloud's own library for credentials. The libraries read `process.env`, which in a worker is not the run's
 * environment, so they run in a process of their own.
 */
export function askCloudLibrary(cloud: "aws" | "google", env: Environment): Promise<string> {
  const name = cloud === "aws" ? "The search for AWS credentials" : "The search for Google credentials";
  return run(name, [process.execPath, getPackageFile("dist/engines/signing/main.js"), cloud], env);
}

async function run(name: string, [file, ...args]: [string, ...string[]], env: Environment): Promise<string> {
  // It starts in the home folder, so that a relative path in a command never finds an agent's file.
  const options = { env, extendEnv: false, cwd: getUserHome(env), stdin: "ignore", timeout: TIMEOUT_MS } as const;
  const { failed, timedOut, stdout, stderr, exitCode } = await execa(file, args, { ...options, reject: false });
  if (!failed) return stdout.trim();
  const said = clip(toOneLine(redact(stderr ?? "", listSecrets(env))), 500);
  const cause = timedOut ? `it did not finish in ${TIMEOUT_MS / 1000} s` : said || `exit code ${exitCode}`;
  throw new InputError(`${name} failed: ${cause}`);
}
