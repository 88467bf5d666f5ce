import { calcPrice, findProvider, type Usage } from "@pydantic/genai-prices";
import type { Price } from "../domain/settings/shapes.js";

export interface PricedRequest {
  /** The vendor's id in genai-prices. */
  vendor: string;
  /** The model's names: as it was asked for, then as the vendor's answer gave it. */
  models: readonly string[];
  /** In genai-prices' terms, where `input_tokens` includes cache reads and writes. */
  usage: Usage;
  serviceTier?: string | undefined;
}

/** The price of one request: by the operator's own rates, else the list's, else those of the vendor's dearest model. */
export function priceRequest(
  { vendor, models, usage, serviceTier }: PricedRequest,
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
  const all = findProvider({ providerId: vendor })?.models ?? [];
  const prices = all.map(({ id }) => calcPrice(usage, id, options)?.total_price ?? 0);
  return { usd: Math.max(...prices), estimated: true };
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
