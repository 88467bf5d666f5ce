import { createReadStream } from "node:fs";
import type { Tokens } from "../../domain/run/steps.js";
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
  sessionTokens: Tokens | null;
  costUsd: number | null;
}

export async function* engineEvents(engine: Engine, log: string): AsyncGenerator<EngineEvent> {
  if (!(await exists(log))) return;
  const reader = new EventReader(engine);
  for await (const chunk of createReadStream(log)) yield* reader.read(chunk);
  yield* reader.endLine();
}

/** Folds a turn's events. `before` is the session's token total when the turn began. */
export async function reportTurn(
  events: AsyncIterable<EngineEvent>,
  price: (tokens: Tokens) => number | null,
  before: Tokens | null,
): Promise<TurnReport> {
  const report: TurnReport = {
    sessionId: null,
    active: false,
    finished: false,
    failure: null,
    resetsAt: null,
    sessionTokens: before,
    costUsd: null,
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
      case "cost":
        if (event.usd > 0) report.costUsd = (report.costUsd ?? 0) + event.usd;
        break;
      case "tokens":
        // A gateway that reports no usage leaves the total where it was, and that is not a free turn.
        report.sessionTokens = event.total;
        report.costUsd = event.total.input === (before?.input ?? 0) ? null : price(since(before, event.total));
        break;
      case "finished":
      case "failed":
        report.finished = event.type === "finished";
        report.failure = event.type === "failed" ? event.message : null;
        break;
    }
  }
  // A turn that was refused before the model said anything cost nothing.
  return !report.active && report.failure !== null ? { ...report, costUsd: report.costUsd ?? 0 } : report;
}

function since(before: Tokens | null, total: Tokens): Tokens {
  if (!before || total.input < before.input) return total;
  const added = (key: keyof Tokens) => Math.max(0, total[key] - before[key]);
  return { input: added("input"), cachedInput: added("cachedInput"), output: added("output") };
}
