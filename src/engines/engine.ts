import type { Effort } from "./rules/agents.js";

/** A probe's workspace has this file, to take the place of the CLI's long system prompt. */
export const PROBE_INSTRUCTIONS = "instructions.md";

export interface TurnOptions {
  /** Null leaves it to the CLI. */
  model: string | null;
  effort: Effort | null;
  /** The session to continue. */
  sessionId: string | null;
  /** The paths, in the sandbox, of the images that go with the prompt. */
  images: string[];
  /** Makes one request, as small as the CLI can: it only shows that the model answers. */
  isProbe?: boolean;
  /** The broker's address, and the variable that holds the stand-in for the credential. */
  broker: { url: string; variable: string; standIn: string };
}

export interface Image {
  mediaType: string;
  bytes: Buffer;
}

export type EngineEvent =
  | { type: "session"; id: string }
  /** The model said or did something. */
  | { type: "activity"; text: string }
  /** A command or another tool has begun or ended. The CLI prints nothing in between. */
  | { type: "tool"; id: string; running: boolean }
  /** When a usage limit that has been hit resets, in epoch milliseconds. */
  | { type: "limit"; resetsAt: number }
  | { type: "finished" }
  | { type: "failed"; message: string };

/** An agent CLI. It takes its prompt on stdin and prints one JSON event a line. */
export interface Engine {
  /** What the CLI asks of its model's address, each as a method and a path. */
  requests: readonly string[];
  /** A path at its model's address that any valid key may GET for nothing. */
  freeRequest: string;
  /** Its folder under HOME, which holds its transcripts. */
  stateFolder: string;
  command(options: TurnOptions): { argv: string[]; env: Record<string, string> };
  /** What goes to its stdin for a prompt with images, if not the prompt itself. */
  inputWithImages?(prompt: string, images: readonly Image[]): string;
  /** What one line of output means. Lines of unknown shape mean nothing. */
  parse(line: unknown): EngineEvent[];
}
