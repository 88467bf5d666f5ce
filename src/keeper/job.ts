import type { Mount, Sandbox } from "../adapters/sandboxes/sandbox.js";
import type { Tool } from "../domain/agents.js";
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
  /** Time that the host spends asleep does not count. */
  timeoutSeconds: number;
  /** For a turn: whose output to read, and how long it may show no sign of life. */
  agent?: { tool: Tool; silenceSeconds: number };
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

export const JOB_ENDS = ["exited", "hung", "silent", "timed_out", "cancelled", "sandbox_failed", "lost"] as const;

export interface JobExit {
  /** `hung`: an agent gave its result and did not exit. `lost`: the keeper died without a word. */
  end: (typeof JOB_ENDS)[number];
  code: number | null;
  at: string;
  /** Those during which the host was awake. */
  seconds: number;
  slept: boolean;
  /** What the sandbox itself said, when it failed. */
  message: string;
}
