import { calcPrice } from "@pydantic/genai-prices";
import { type Agent, DEFAULT_MODEL } from "../../domain/agents.js";
import { InputError } from "../../domain/errors.js";
import type { Tokens } from "../../domain/run/steps.js";
import type { Price } from "../../domain/settings/shapes.js";
import type { Settings } from "../../domain/settings/table.js";
import { ENGINES } from "./index.js";

/** Below every long-context surcharge. */
const REQUEST_TOKENS = 100_000;

/** The price of a turn's tokens, by the operator's own rates or the list; null for a model that the price table does not know. */
export function priceOf(model: string, { input, cachedInput, output }: Tokens, own?: Price): number | null {
  if (own)
    return (
      ((input - cachedInput) * own.input + cachedInput * (own.cached_input ?? own.input) + output * own.output) / 1e6
    );
  // A turn's tokens are summed over many requests. Priced as one, they would all draw the long-context rate.
  const parts = Math.max(1, input / REQUEST_TOKENS);
  const usage = {
    input_tokens: input / parts,
    cache_read_tokens: Math.min(cachedInput, input) / parts,
    output_tokens: output / parts,
  };
  const price = [model, ...predecessorsOf(model)]
    .map((name) => calcPrice(usage, name, { providerId: "openai" }) ?? calcPrice(usage, name))
    .find(Boolean);
  return price ? price.total_price * parts : null;
}

/** The earlier point releases of a model, newest first. codex's default is often newer than the price list. */
function predecessorsOf(model: string): string[] {
  const [, major, minor, tier] = /^(gpt-\d+)\.(\d\d?)(-[a-z]+)$/.exec(model) ?? [];
  const earlier = Array.from({ length: Number(minor ?? 0) }, (_, index) => (index === 0 ? "" : `.${index}`));
  return earlier.reverse().map((point) => `${major}${point}${tier}`);
}

/** A ceiling means nothing if some turns cannot be priced. */
export function requirePrices(agents: readonly Agent[], { maxCostUsd, prices }: Settings): void {
  const sample = { input: 1, cachedInput: 0, output: 1 };
  const unpriced = agents.find(
    ({ tool, model }) =>
      !ENGINES[tool].reportsCost && model !== DEFAULT_MODEL && priceOf(model, sample, prices[model]) === null,
  );
  if (maxCostUsd === null || !unpriced) return;
  throw new InputError(
    `There is a cost ceiling, and no price is known for ${unpriced.model} (${unpriced.role}). ` +
      `Give its dollars for a million tokens in the host config: [story_develop.prices."${unpriced.model}"] with input, cached_input and output.`,
  );
}
