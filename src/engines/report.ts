import { createReadStream } from "node:fs";
import { exists } from "../host/files.js";
import type { Engine, EngineEvent } from "./engine.js";
import { EventReader } from "./event-reader.js";

export interface TurnReport {
  sessionId: string | null;
  /** Whether the model got as far as answering. */
  active: boolean;
  finished: boolean;
  failure: string | null;
  resetsAt: number | null;
}

export async function* engineEvents(engine: Engine, log: string): AsyncGenerator<EngineEvent> {
  if (!(await exists(log))) return;
  const reader = new EventReader(engine);
  for await (const chunk of createReadStream(log)) yield* reader.read(chunk);
  yield* reader.endLine();
}

export async function reportTurn(events: AsyncIterable<EngineEvent>): Promise<TurnReport> {
  const report: TurnReport = {
    sessionId: null,
    active: false,
    finished: false,
    failure: null,
    resetsAt: null,
  };
  for await (const event of events) {
    switch (event.type) {
      case "session":
        report.sessionId = event.id;
        break;
      case "activity":
        report.active = true;
        break;
      case "tool":
        break;
      case "limit":
        report.resetsAt = event.resetsAt;
        break;
      case "finished":
      case "failed":
        report.finished = event.type === "finished";
        report.failure = event.type === "failed" ? event.message : null;
        break;
    }
  }
  return report;
}
