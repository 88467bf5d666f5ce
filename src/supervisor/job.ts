import { z } from "zod";
import type { Service } from "../config/rules/shapes.js";
import type { Account, ModelAccess } from "../engines/login.js";
import type { Tool } from "../engines/rules/agents.js";
import type { Allowlist } from "../lib/allowlist.js";
import type { Environment } from "../lib/environment.js";
import type { Registry } from "../registries/registry.js";
import type { Limits, Mount, Sandbox } from "../sandbox/sandbox.js";
import type { MeterOptions } from "../spend/meter.js";

/**
 * One sandboxed process: an agent's turn or a check. It holds secrets, so it is sent to the supervisor and never stored.
 */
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
  /** Whether to write the trusted certificate authorities as a Java trust store. */
  javaTrustStore?: boolean;
  /** These are started inside the sandbox, and must be ready before the command starts. */
  services?: Service[];
  /** Time that the host spends asleep does not count. */
  timeoutSeconds: number;
  /** Set for a turn: the tool whose output to parse, and how long it may be inactive. */
  agent?: { tool: Tool; silenceSeconds: number };
  /** Keep this much of the start of its output. The end is always kept too. */
  logBytes: number;
  network: Network;
  limits: Limits & { diskMb: number };
  /** Config files to write, by their paths under HOME. An existing file is kept. */
  homeFiles?: Record<string, string>;
  /** These are redacted from its logs and from the brokers' responses. */
  secrets: string[];
}

export interface Network extends Allowlist {
  /** The package registries, which the sandbox can read but not write. */
  registries: Registry[];
  /** The variables that name a company's proxy. */
  proxy: Environment;
  /** A company's certificate authorities, as PEM. */
  certificates: string[];
  /** Set for a turn: what the broker at `MODEL_PORT` serves. */
  model?: ModelRoute;
}

export interface ModelRoute {
  tool: Tool;
  access: ModelAccess;
  /** The dummy key that the CLI holds in place of the credential. Only this job's broker accepts it. */
  standIn: string;
  meter: MeterOptions;
  /** Set for an account that is bound to a region. */
  region?: Account["route"];
  /** Set for a credential that expires: the environment in which to get another. */
  hostEnv?: Environment;
}

export const jobExitSchema = z.object({
  /** `hung` means that an agent gave its result but did not exit. `lost` means that the supervisor died. */
  end: z.enum(["exited", "hung", "silent", "timed_out", "cancelled", "sandbox_failed", "lost"]),
  code: z.int().nullable(),
  at: z.string(),
  /** How long it ran while the host was awake. */
  seconds: z.number(),
  slept: z.boolean(),
  /** The sandbox's own error message, if it failed. */
  message: z.string(),
  /** The hosts that it tried to reach and was refused. */
  blocked: z.array(z.string()).default([]),
  /** Whether its output held a known secret. */
  redacted: z.boolean().default(false),
  /** The model of its first successful request. */
  answeredBy: z.string().optional(),
  /** The cost ceiling for which its broker refused a request. */
  refusedBy: z.enum(["run", "host"]).optional(),
  /** Set if a Docker engine did not confirm that the sandbox had ended. */
  mayBeRunning: z.literal(true).optional(),
  /** Whether the disk was full when it ended. */
  diskFull: z.boolean().optional(),
});
export type JobExit = z.infer<typeof jobExitSchema>;
