import { calcPrice, findProvider, type Usage } from "@pydantic/genai-prices";
import type { Price } from "../config/rules/shapes.js";
import type { ModelApi } from "../engines/apis/api.js";

export interface PricedRequest {
  api: Pick<ModelApi, "vendor" | "pointRelease">;
  /** The server's address, which shows whose prices apply if it is another vendor's. */
  baseUrl: string;
  /** The server is the user's own. */
  isLocal?: boolean | undefined;
  /** What the vendor says that it charged. */
  chargedUsd?: number | undefined;
  /** The model's name in the request, followed by its name in the response. */
  models: readonly string[];
  /** In genai-prices' terms, where `input_tokens` includes cache reads and writes. */
  usage: Usage;
  serviceTier?: string | undefined;
}

/** Nobody can run these themselves, so a local server that answers with one is a gateway to its vendor. */
const HOSTED_MODEL = /(?:^|[/._-])(?:claude|sonnet|opus|haiku|gemini|grok|gpt-?\d|o\d\b)/i;
/** An open model's name often says which hosted model it was trained on. */
const OPEN_MODEL = /qwen|llama-?\d|gemma|distill|gguf/i;

/**
 * Prices one request at the operator's own rates, or else at what the vendor charged, or else at list prices. An
 * unlisted model is estimated at the price of its latest listed point release, because a CLI's default model is often
 * newer than the list. Failing that, it is estimated at the price of the vendor's most expensive model.
 */
export function priceRequest(
  { api, baseUrl, isLocal, chargedUsd, models, usage, serviceTier }: PricedRequest,
  ownPrices: Readonly<Record<string, Price>>,
): { usd: number; estimated: boolean } {
  const ownName = models.find((name) => Object.hasOwn(ownPrices, name));
  const own = ownName && ownPrices[ownName];
  if (own) return { usd: priceAtRates(usage, own), estimated: false };
  if (chargedUsd !== undefined) return { usd: chargedUsd, estimated: false };
  if (isLocal && !models.some((name) => HOSTED_MODEL.test(name) && !OPEN_MODEL.test(name)))
    return { usd: 0, estimated: false };

  const vendor = findProvider({ providerApiUrl: baseUrl })?.id ?? api.vendor;
  const options = { providerId: vendor, ...(serviceTier && { priceContext: { service_tier: serviceTier } }) };
  const namings = [options, {}].flatMap((each) => models.toReversed().map((name) => [name, each] as const));
  for (const [name, each] of namings) {
    const listed = calcPrice(usage, name, each);
    if (listed) return { usd: listed.total_price, estimated: false };
  }
  for (const name of models.flatMap((model) => listEarlierReleases(model, api.pointRelease))) {
    const listed = calcPrice(usage, name, options);
    if (listed) return { usd: listed.total_price, estimated: true };
  }
  const all = findProvider({ providerId: vendor })?.models ?? [];
  const prices = all.map(({ id }) => calcPrice(usage, id, options)?.total_price ?? 0);
  return { usd: Math.max(...prices), estimated: true };
}

/** Lists them newest first. For gpt-6.2-sol, they are gpt-6.1-sol and gpt-6-sol. */
function listEarlierReleases(model: string, pointRelease: RegExp): string[] {
  const [, major, separator, minor = "0", tier = ""] = pointRelease.exec(model) ?? [];
  const points = Array.from({ length: Number(minor) }, (_, point) => (point === 0 ? "" : `${separator}${point}`));
  return points.reverse().map((point) => `${major}${point}${tier}`);
}

function priceAtRates(usage: Usage, rates: Price): number {
  const { input_tokens: input = 0, output_tokens: output = 0 } = usage;
  const { cache_read_tokens: read = 0, cache_write_tokens: written = 0 } = usage;
  const perMillion =
    (input - read - written) * rates.input +
    read * (rates.cached_input ?? rates.input) +
    written * (rates.cache_write ?? rates.input) +
    output * rates.output;
  return perMillion / 1e6;
}
