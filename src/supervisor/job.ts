import type { Service } from "../config/rules/shapes.js";
import type { Account, ModelAccess } from "../engines/login.js";
import type { Tool } from "../engines/rules/agents.js";
import type { Allowlist } from "../lib/allowlist.js";
import type { Environment } from "../lib/environment.js";
import type { Registry } from "../registries/registry.js";
import type { Limits, Mount, Sandbox } from "../sandbox/sandbox.js";
import type { Ceiling, MeterOptions } from "../spend/meter.js";

/** One sandboxed process: an agent's turn, or a check. It reaches the supervisor on stdin, since it holds secrets. */
export interface SandboxJob {
  /** Holds the job's input, logs and exit status. */
  dir: string;
  name: string;
  sandbox: Sandbox;
  mounts: Mount[];
  argv: string[];
  env: Record<string, string>;
  /** Folders that come first on PATH. */
  path?: string[];
  /** Whether to write the authorities that it trusts in the form that Java reads. */
  javaTrustStore?: boolean;
  /** Started inside the sandbox, and ready, before the command is. */
  services?: Service[];
  /** Time that the host spends asleep does not count. */
  timeoutSeconds: number;
  /** For a turn: whose output to read, and how long it may show no sign of life. */
  agent?: { tool: Tool; silenceSeconds: number };
  /** Keep this much of the start of its output. The end is always kept too. */
  logBytes: number;
  network: Network;
  limits: Limits & { diskMb: number };
  /** Settings for its tools, by their paths under HOME. One that is there already is kept. */
  homeFiles?: Record<string, string>;
  /** Kept out of its logs, and of what the brokers pass back. */
  secrets: string[];
}

export interface Network extends Allowlist {
  /** They can be read, and not written. */
  registries: Registry[];
  /** The variables that name a company's proxy. */
  proxy: Environment;
  /** A company's authorities, as PEM. */
  certificates: string[];
  /** For a turn: what the broker at `MODEL_PORT` serves. */
  model?: ModelRoute;
}

export interface ModelRoute {
  tool: Tool;
  access: ModelAccess;
  /** What the CLI holds in place of the credential. Only this job's broker knows it. */
  standIn: string;
  /** The requests that a CLI needs. A credential can often do more, such as make another. */
  requests: readonly string[];
  meter: MeterOptions;
  /** For an account that is bound to one. */
  region?: Account["route"];
  /** For a login: the environment in which to read it again, and to renew it. */
  rereadIn?: Environment;
}

export const JOB_ENDS = ["exited", "hung", "silent", "timed_out", "cancelled", "sandbox_failed", "lost"] as const;

export interface JobExit {
  /** `hung`: an agent gave its result and did not exit. `lost`: the supervisor died without a word. */
  end: (typeof JOB_ENDS)[number];
  code: number | null;
  at: string;
  /** Those during which the host was awake. */
  seconds: number;
  slept: boolean;
  /** What the sandbox itself said, when it failed. */
  message: string;
  /** The hosts that it asked for and was refused. */
  blocked: string[];
  /** Its output held a known secret. */
  redacted: boolean;
  /** The model of its first request that succeeded. */
  answeredBy?: string;
  /** The ceiling for which its broker refused a request. */
  refusedBy?: Ceiling;
  /** The disk was full when it ended. */
  diskFull?: boolean;
}
