import { join } from "node:path";
import type { Mount, Sandbox } from "../adapters/sandboxes/sandbox.js";
import type { Service } from "../domain/settings/shapes.js";

/** One sandboxed process: an agent's turn, or a check. It reaches the keeper on stdin, since `env` holds secrets. */
export interface Job {
  /** Holds the job's input, logs and exit status. */
  dir: string;
  name: string;
  sandbox: Sandbox;
  mounts: Mount[];
  argv: string[];
  env: Record<string, string>;
  /** Started inside the sandbox, and ready, before the command is. */
  services?: Service[];
  timeoutSeconds: number;
  /** Keep this much of the start of its output. The end is always kept too. */
  logBytes: number;
  network: Network;
}

export interface Network {
  /** Loopback and private addresses that may be reached, as `host` or `host:port`. */
  allow: string[];
  /** A model gateway on the host's loopback, which the sandbox reaches at `GATEWAY_PORT`. */
  gateway: { host: string; port: number } | null;
}

/** Ports on the sandbox's own loopback, below the range that the kernel hands out. */
export const PROXY_PORT = 28_128;
export const GATEWAY_PORT = 28_129;

export const JOB_ENDS = ["exited", "timed_out", "cancelled", "sandbox_failed", "lost"] as const;

export interface JobExit {
  /** `lost`: the keeper died without a word. */
  end: (typeof JOB_ENDS)[number];
  code: number | null;
  seconds: number;
  /** What the sandbox itself said, when it failed. */
  message: string;
}

export function jobFiles(
  dir: string,
): Record<"input" | "stdout" | "stderr" | "owner" | "exit" | "keeperLog" | "system", string> {
  return {
    input: join(dir, "prompt.md"),
    stdout: join(dir, "stdout.log"),
    stderr: join(dir, "stderr.log"),
    owner: join(dir, "keeper.json"),
    exit: join(dir, "exit.json"),
    keeperLog: join(dir, "keeper.log"),
    system: join(dir, "system"),
  };
}
