import type { Effort } from "../../domain/agents.js";
import type { Environment } from "../../domain/environment.js";
import type { Tokens } from "../../domain/run/steps.js";

/** How the broker reaches a CLI's model. None of it enters a sandbox but `variable`. */
export interface ModelAccess {
  baseUrl: string;
  /** Where the CLI expects this kind of credential, which decides how it behaves. */
  variable: string;
  /** Added to each request. */
  headers: Record<string, string>;
  secrets: string[];
  /** It comes from the login of the host's CLI, which may renew it at any time. */
  isLogin: boolean;
}

export interface TurnOptions {
  model: string;
  effort: Effort | null;
  /** The most that the turn may spend, for an engine that can be told. */
  budgetUsd: number | null;
  /** The session to continue. */
  sessionId: string | null;
  /** The broker's address, and the variable that holds the stand-in for the credential. */
  broker: { url: string; variable: string; standIn: string };
}

export type EngineEvent =
  | { type: "session"; id: string }
  /** The model said or did something. */
  | { type: "activity"; text: string }
  /** A command or another tool has begun or ended. The CLI prints nothing in between. */
  | { type: "tool"; id: string; running: boolean }
  /** When a usage limit that has been hit resets, in epoch milliseconds. */
  | { type: "limit"; resetsAt: number }
  | { type: "cost"; usd: number }
  /** The session's running total. */
  | { type: "tokens"; total: Tokens }
  | { type: "finished" }
  | { type: "failed"; message: string };

/** An agent CLI. It takes its prompt on stdin and prints one JSON event a line. */
export interface Engine {
  /** An engine that reports only tokens needs a price for its model. */
  reportsCost: boolean;
  /** What the CLI asks of its model's address, each as a method and a path. */
  requests: readonly string[];
  /** Its npm package, which this one pins. */
  npmPackage: string;
  /** A path at its model's address that any valid key may GET for nothing. */
  freeRequest: string;
  /** Its folder under HOME, which holds its transcripts. */
  stateFolder: string;
  /** Finds the credentials, or throws an `InputError` that says how to provide them. */
  access(env: Environment): Promise<ModelAccess>;
  command(options: TurnOptions): { argv: string[]; env: Record<string, string> };
  /** What one line of output means. Lines of unknown shape mean nothing. */
  parse(line: unknown): EngineEvent[];
  /** The version that ships with this package, for a host with none on PATH. */
  pinnedProgram(): string | undefined;
}
