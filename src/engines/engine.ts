import type { Mapping } from "../lib/mapping.js";
import type { Login, ModelAccess } from "./login.js";
import type { Effort } from "./rules/agents.js";

/** A file in a probe's workspace that replaces the CLI's long system prompt. */
export const PROBE_INSTRUCTIONS = "instructions.md";

/** An agent CLI. It takes its prompt on stdin and prints one JSON event per line. */
export interface Engine {
  program: Program;
  api: ModelApi;
  /** The CLI's folder under HOME. It is kept when a finished run is cleaned up. */
  stateFolder: string;
  /** The part of `stateFolder` that holds its sessions, as a path under HOME. */
  transcriptFolder: string;
  /** Loads the login code on demand. Every turn's supervisor loads the engine, and most of them never need its login. */
  loadLogin(): Promise<Login>;
  buildCommand(options: TurnOptions): { argv: string[]; env: Record<string, string> };
  /** Builds the stdin for a prompt with images. Without this method, stdin is the prompt itself. */
  buildInputWithImages?(prompt: string, images: readonly Image[]): string;
  /** Converts one parsed line of output to events. A line of unknown shape yields none. */
  parse(line: unknown): EngineEvent[];
}

/** The CLI's executable, and the pinned copy that is used on a host that has none on PATH. */
export interface Program {
  name: string;
  npmPackage: string;
  /** The pinned executable, as a module specifier. */
  pinnedFile: string;
}

/** What the broker and the spend meter need to know about the vendor's API. Paths are relative to its base URL. */
export interface ModelApi {
  /** The only requests that the broker forwards, each as a method and a path. */
  requests: readonly string[];
  /** The paths to which a POST costs nothing. Every other POST is metered. */
  unbilledPaths: readonly string[];
  /** A free GET that shows whether a key is valid. */
  keyCheck: { path: string; headers?: Record<string, string> };
  /** The vendor and its API, as genai-prices names them. */
  vendor: string;
  flavor: string;
  /** Splits a model's name into its major version, a separator, its point release and an optional suffix. */
  pointRelease: RegExp;
  /** Reads one streamed event, or the whole body of a response that is not streamed. */
  readUsage(event: Mapping): UsageReport;
  /** The headers that the CLI would send to its vendor, but leaves out when it talks to the broker. */
  restoreHeaders?(request: BrokeredRequest): Record<string, string | undefined>;
}

/** Fields of a vendor's response, not yet validated. */
export interface UsageReport {
  usage: unknown;
  model: unknown;
  serviceTier?: unknown;
  /** False if a later event will report more tokens. */
  isFinal: boolean;
}

interface BrokeredRequest {
  userAgent: string | undefined;
  model: string | undefined;
  access: ModelAccess;
}

export interface TurnOptions {
  /** Null lets the CLI choose. */
  model: string | null;
  effort: Effort | null;
  /** The session to continue. */
  sessionId: string | null;
  /** The sandbox paths of the images that go with the prompt. */
  images: string[];
  /** A probe makes one request, as small as possible, to show that the model answers. */
  isProbe?: boolean;
  /** The broker's address, the stand-in that the CLI gets in place of the credential, and the variable to put it in. */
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
  /** A command or another tool has started or ended. The CLI prints nothing in between. */
  | { type: "tool"; id: string; running: boolean }
  /** A usage limit was hit. `resetsAt` is in epoch milliseconds. */
  | { type: "limit"; resetsAt: number }
  | { type: "finished" }
  | { type: "failed"; message: string };
