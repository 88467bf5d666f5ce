import { calcPrice } from "@pydantic/genai-prices";
import type { Tokens } from "../../domain/run/steps.js";

/** Below every long-context surcharge. */
const REQUEST_TOKENS = 100_000;

/** The list price of a turn's tokens; null for a model that the price table does not know. */
export function priceOf(model: string, { input, cachedInput, output }: Tokens): number | null {
  // A turn's tokens are summed over many requests. Priced as one, they would all draw the long-context rate.
  const parts = Math.max(1, input / REQUEST_TOKENS);
  const usage = {
    input_tokens: input / parts,
    cache_read_tokens: Math.min(cachedInput, input) / parts,
    output_tokens: output / parts,
  };
  const price = calcPrice(usage, model, { providerId: "openai" }) ?? calcPrice(usage, model);
  return price ? price.total_price * parts : null;
}
