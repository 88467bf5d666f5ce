import { randomUUID } from "node:crypto";
import type { Price } from "../config/rules/shapes.js";
import { ENGINES } from "../engines/index.js";
import { checkHostCeiling } from "./host-ceiling.js";
import { HostLedger, UsageFile } from "./ledger.js";
import { priceRequest } from "./prices.js";
import { type Spender, sumUsd, type UsageRecord, withoutRequestsInFlight } from "./usage.js";
import { type ModelRequest, UsageReader } from "./usage-reader.js";

/** What a turn's broker needs to count its requests, and to hold it to the ceilings. */
export interface MeterOptions {
  spender: Spender;
  runFile: string;
  hostFolder: string;
  prices: Record<string, Price>;
  runCeilingUsd: number | null;
  hostCeilingUsd: number | null;
  /** What the run's recorded steps have cost, and their jobs. Other jobs' requests are added from `runFile`. */
  recorded: { usd: number; jobs: string[] };
}

export type Ceiling = "run" | "host";

/** Is shown an answer as it arrives. */
export interface AnswerObserver {
  read(chunk: Buffer): void;
  /** The answer is over, whole or not. */
  end(): void;
  /** The vendor has refused the request, or never got it. Does nothing after `end`. */
  cancel(): void;
}

export class Meter {
  /** The ceiling for which a request was last refused. */
  refusedBy: Ceiling | undefined;
  private readonly runFile: UsageFile;
  private readonly hostLedger: HostLedger;
  private readonly unwritten = new Map<string, UsageRecord>();
  private readonly answers = new Set<AnswerObserver>();

  constructor(private readonly options: MeterOptions) {
    this.runFile = new UsageFile(options.runFile);
    this.hostLedger = new HostLedger(options.hostFolder);
  }

  get answersInFlight(): number {
    return this.answers.size;
  }

  /** Gives the ceiling that forbids another request, if one does. Throws while an earlier one cannot be recorded. */
  admit(): Ceiling | undefined {
    this.write();
    const { recorded, runCeilingUsd, hostCeilingUsd } = this.options;
    const now = Date.now();
    const since = withoutRequestsInFlight(this.runFile.read(), now).filter(({ job }) => !recorded.jobs.includes(job));
    if (runCeilingUsd !== null && recorded.usd + sumUsd(since) >= runCeilingUsd) this.refusedBy = "run";
    else if (checkHostCeiling(this.hostLedger, hostCeilingUsd, now)) this.refusedBy = "host";
    else return undefined;
    return this.refusedBy;
  }

  /** Counts a request that the vendor is at work on. It is recorded at once, in case this process is killed. */
  count(request: ModelRequest): AnswerObserver {
    const identity = { id: randomUUID(), at: new Date().toISOString(), model: request.model };
    const reader = new UsageReader(ENGINES[this.options.spender.tool].api, request, () => record(reader.isComplete));
    const record = (finished: boolean, measured = this.measure(reader)) => {
      this.unwritten.set(identity.id, { ...this.options.spender, ...identity, ...measured, finished });
      try {
        this.write();
      } catch {
        // The disk is full. The answer is paid for, so it is passed on, and `admit` tries again.
      }
    };
    const answer: AnswerObserver = {
      read: (chunk) => reader.read(chunk),
      end: () => {
        if (!this.answers.delete(answer)) return;
        reader.end();
        if (!reader.isComplete) record(true);
      },
      cancel: () => {
        if (this.answers.delete(answer)) record(true, { ...this.measure(reader), usd: 0, estimated: false });
      },
    };
    this.answers.add(answer);
    record(false);
    return answer;
  }

  /** Records the answers that are still arriving, as far as they have come. */
  close(): void {
    for (const answer of this.answers) answer.end();
    this.write();
  }

  private measure(reader: UsageReader): Pick<UsageRecord, "tokens" | "usd" | "estimated"> {
    const { input_tokens: input = 0, output_tokens: output = 0, ...cache } = reader.reported;
    const { cache_read_tokens: cacheRead = 0, cache_write_tokens: cacheWrite = 0 } = cache;
    const { usd, estimated } = priceRequest(reader.billable, this.options.prices);
    return {
      tokens: { input: input - cacheRead - cacheWrite, cacheRead, cacheWrite, output },
      usd,
      estimated: estimated || !reader.isComplete,
    };
  }

  private write(): void {
    for (const record of this.unwritten.values()) {
      this.runFile.append(record);
      this.hostLedger.append(record);
      this.unwritten.delete(record.id);
    }
  }
}
