import type { Effort } from "../../domain/agents.js";
import type { Environment } from "../../domain/environment.js";
import type { Tokens } from "../../domain/run/steps.js";

/** How a CLI reaches its model. */
export interface ModelAccess {
  baseUrl: string;
  /** Variables for the CLI. Their values are secrets. */
  secrets: Record<string, string>;
}

export interface TurnOptions {
  model: string;
  effort: Effort | null;
  /** The most that the turn may spend, for an engine that can be told. */
  budgetUsd: number | null;
  /** The session to continue. */
  sessionId: string | null;
  /** `baseUrl` is the model's address as the sandbox reaches it. */
  access: ModelAccess;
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
  /** Finds the credentials, or throws an `InputError` that says how to provide them. */
  access(env: Environment): Promise<ModelAccess>;
  command(options: TurnOptions): { argv: string[]; env: Record<string, string> };
  /** What one line of output means. Lines of unknown shape mean nothing. */
  parse(line: unknown): EngineEvent[];
  /** The version that ships with this package, for a host with none on PATH. */
  pinnedProgram(): string | undefined;
}
