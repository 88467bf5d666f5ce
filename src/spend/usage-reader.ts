import { extractUsage, findProvider, type Usage } from "@pydantic/genai-prices";
import { createParser } from "eventsource-parser";
import type { ModelApi } from "../engines/engine.js";
import { isMapping, type Mapping, tryParseJson } from "../lib/mapping.js";
import type { PricedRequest } from "./prices.js";

const CHARACTERS_PER_TOKEN = 4;
/** A request with pictures has far more bytes than tokens. */
const MAX_ESTIMATED_INPUT_TOKENS = 200_000;

export interface ModelRequest {
  model: string;
  bytes: number;
  streams: boolean;
}

/**
 * Reads the vendor's usage fields from a response as it passes through, either as a stream of events or as one JSON
 * body.
 */
export class UsageReader {
  private fields: Mapping = {};
  private hasLastReport = false;
  private answeredModel: string | undefined;
  private serviceTier: string | undefined;
  private outputCharacters = 0;
  private body = "";
  private readonly decoder = new TextDecoder();
  private readonly events = createParser({ onEvent: ({ data }) => this.readEvent(tryParseJson(data)) });

  /** `onReport` is called each time the vendor reports usage. */
  constructor(
    private readonly api: ModelApi,
    private readonly request: ModelRequest,
    private readonly onReport: () => void,
  ) {}

  read(chunk: Buffer): void {
    const text = this.decoder.decode(chunk, { stream: true });
    if (this.request.streams) this.events.feed(text);
    else this.body += text;
  }

  end(): void {
    this.outputCharacters += this.body.length;
    this.readEvent(tryParseJson(this.body));
    this.body = "";
  }

  /** Whether the vendor has reported all of the request's tokens. Zero input tokens means that it has not. */
  get isComplete(): boolean {
    return this.hasLastReport && Boolean(this.reported.input_tokens);
  }

  get reported(): Usage {
    const { vendor, flavor } = this.api;
    const provider = findProvider({ providerId: vendor });
    const usage = { input_tokens: 0, output_tokens: 0, ...this.fields };
    try {
      return provider ? extractUsage(provider, { usage }, flavor).usage : {};
    } catch {
      // Treat a gateway's malformed figures as missing.
      return {};
    }
  }

  /** The usage to charge for. Tokens that the vendor has not reported are estimated from the number of bytes. */
  get billable(): PricedRequest {
    const usage = { ...this.reported };
    if (!this.isComplete) {
      const tokensIn = (characters: number) => Math.ceil(characters / CHARACTERS_PER_TOKEN);
      usage.input_tokens ||= Math.min(tokensIn(this.request.bytes), MAX_ESTIMATED_INPUT_TOKENS);
      usage.output_tokens = Math.max(usage.output_tokens ?? 0, tokensIn(this.outputCharacters));
    }
    return {
      api: this.api,
      models: [this.request.model, this.answeredModel ?? []].flat(),
      usage,
      serviceTier: this.serviceTier,
    };
  }

  private readEvent(event: unknown): void {
    if (!isMapping(event)) return;
    for (const piece of isMapping(event.delta) ? Object.values(event.delta) : [event.delta])
      if (typeof piece === "string") this.outputCharacters += piece.length;

    const { usage, model, serviceTier, isFinal } = this.api.readUsage(event);
    if (!isMapping(usage)) return;
    // Reports are running totals, in which a field that has not changed may be null.
    const known = Object.entries(usage).filter(([, value]) => value !== null);
    this.fields = { ...this.fields, ...Object.fromEntries(known) };
    this.hasLastReport = isFinal;
    if (typeof model === "string") this.answeredModel = model;
    if (typeof serviceTier === "string") this.serviceTier = serviceTier;
    this.onReport();
  }
}
