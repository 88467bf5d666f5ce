import { tryParseJson } from "../lib/mapping.js";
import type { Engine, EngineEvent } from "./engine.js";

/**
 * Longer lines are cut off. An agent can write to its CLI's output, and could otherwise use up our memory with one
 * line.
 */
const MAX_LINE_BYTES = 32 * 1024 * 1024;
const NEWLINE = 0x0a;

/** Converts a CLI's output to events, however it is split into chunks. */
export class EventReader {
  private pieces: Buffer[] = [];
  private length = 0;

  constructor(private readonly engine: Engine) {}

  read(chunk: Buffer): EngineEvent[] {
    const events: EngineEvent[] = [];
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      this.keep(chunk.subarray(start, end));
      events.push(...this.endLine());
      start = end + 1;
    }
    this.keep(chunk.subarray(start));
    return events;
  }

  /** Ends the current line and returns its events. */
  endLine(): EngineEvent[] {
    const line = Buffer.concat(this.pieces).toString();
    [this.pieces, this.length] = [[], 0];
    return line.startsWith("{") ? this.engine.parse(tryParseJson(line)) : [];
  }

  private keep(piece: Buffer): void {
    this.length += piece.length;
    if (this.length <= MAX_LINE_BYTES) this.pieces.push(piece);
  }
}
