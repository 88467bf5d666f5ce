import { extractUsage, findProvider, type Usage } from "@pydantic/genai-prices";
import { createParser } from "eventsource-parser";
import type { Tool } from "../engines/rules/agents.js";
import { isMapping, jsonIn, type Mapping } from "../lib/mapping.js";
import type { PricedRequest } from "./prices.js";

/** Each CLI's vendor and API, as genai-prices names them. */
const APIS: Record<Tool, { vendor: string; flavor: string }> = {
  claude: { vendor: "anthropic", flavor: "default" },
  codex: { vendor: "openai", flavor: "responses" },
};

const CHARACTERS_PER_TOKEN = 4;
/** A request with pictures has far more bytes than tokens. */
const MOST_ESTIMATED_INPUT_TOKENS = 200_000;

export interface ModelRequest {
  model: string;
  bytes: number;
  streams: boolean;
}

/** Reads the vendor's usage fields from an answer as it passes, whether that is a stream of events or one JSON body. */
export class UsageReader {
  private fields: Mapping = {};
  private hasLastReport = false;
  private answeredModel: string | undefined;
  private serviceTier: string | undefined;
  private outputCharacters = 0;
  private body = "";
  private readonly decoder = new TextDecoder();
  private readonly events = createParser({ onEvent: ({ data }) => this.readEvent(jsonIn(data)) });

  /** `onReport` is called whenever the vendor has said more about its usage. */
  constructor(
    private readonly tool: Tool,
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
    this.readEvent(jsonIn(this.body));
    this.body = "";
  }

  /** Whether the vendor has reported all of the request's tokens. No request has no input. */
  get isComplete(): boolean {
    return this.hasLastReport && Boolean(this.reported.input_tokens);
  }

  get reported(): Usage {
    const { vendor, flavor } = APIS[this.tool];
    const provider = findProvider({ providerId: vendor });
    const usage = { input_tokens: 0, output_tokens: 0, ...this.fields };
    try {
      return provider ? extractUsage(provider, { usage }, flavor).usage : {};
    } catch {
      // A gateway's figures that make no sense are as good as none.
      return {};
    }
  }

  /** What to charge for. Tokens that the vendor has not reported are estimated from the bytes that passed. */
  get billable(): PricedRequest {
    const usage = { ...this.reported };
    if (!this.isComplete) {
      const tokensIn = (characters: number) => Math.ceil(characters / CHARACTERS_PER_TOKEN);
      usage.input_tokens ||= Math.min(tokensIn(this.request.bytes), MOST_ESTIMATED_INPUT_TOKENS);
      usage.output_tokens = Math.max(usage.output_tokens ?? 0, tokensIn(this.outputCharacters));
    }
    return {
      vendor: APIS[this.tool].vendor,
      models: [this.request.model, this.answeredModel ?? []].flat(),
      usage,
      serviceTier: this.serviceTier,
    };
  }

  private readEvent(event: unknown): void {
    if (!isMapping(event)) return;
    for (const piece of isMapping(event.delta) ? Object.values(event.delta) : [event.delta])
      if (typeof piece === "string") this.outputCharacters += piece.length;

    const answer = [event.message, event.response].find(isMapping) ?? event;
    if (!isMapping(answer.usage)) return;
    // Anthropic reports running totals, and sends null for those that have not changed.
    const known = Object.entries(answer.usage).filter(([, value]) => value !== null);
    this.fields = { ...this.fields, ...Object.fromEntries(known) };
    this.hasLastReport = event.type !== "message_start";
    if (typeof answer.model === "string") this.answeredModel = answer.model;
    if (typeof answer.service_tier === "string") this.serviceTier = answer.service_tier;
    this.onReport();
  }
}
