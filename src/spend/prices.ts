import { calcPrice, findProvider, type Usage } from "@pydantic/genai-prices";
import type { Price } from "../config/rules/shapes.js";
import type { ModelApi } from "../engines/engine.js";

export interface PricedRequest {
  api: Pick<ModelApi, "vendor" | "pointRelease">;
  /** The model's name in the request, followed by its name in the response. */
  models: readonly string[];
  /** In genai-prices' terms, where `input_tokens` includes cache reads and writes. */
  usage: Usage;
  serviceTier?: string | undefined;
}

/**
 * Prices one request at the operator's own rates, or else at list prices. An unlisted model is estimated at the price
 * of its latest listed point release, because a CLI's default model is often newer than the list. Failing that, it is
 * estimated at the price of the vendor's most expensive model.
 */
export function priceRequest(
  { api: { vendor, pointRelease }, models, usage, serviceTier }: PricedRequest,
  ownPrices: Readonly<Record<string, Price>>,
): { usd: number; estimated: boolean } {
  const ownName = models.find((name) => Object.hasOwn(ownPrices, name));
  const own = ownName && ownPrices[ownName];
  if (own) return { usd: priceAtRates(usage, own), estimated: false };

  const options = { providerId: vendor, ...(serviceTier && { priceContext: { service_tier: serviceTier } }) };
  for (const name of models.toReversed()) {
    const listed = calcPrice(usage, name, options) ?? calcPrice(usage, name);
    if (listed) return { usd: listed.total_price, estimated: false };
  }
  for (const name of models.flatMap((model) => listEarlierReleases(model, pointRelease))) {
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
