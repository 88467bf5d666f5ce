// Replies for the scripted model that make each real CLI fail in a known way.

const anthropic = (status, type, message, headers = {}) => ({
  status,
  error: { type, message },
  headers: { "x-should-retry": "false", ...headers },
});
const openai = (status, code, message, more = {}) => ({ status, error: { type: code, code, message, ...more } });

/** claude knows a usage limit from a rate limit only on a subscription. */
export const SUBSCRIPTION = { ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: "dummy-oauth-token" };

export const FAULTS = {
  claude: {
    auth: anthropic(401, "authentication_error", "invalid x-api-key"),
    overloaded: anthropic(529, "overloaded_error", "Overloaded"),
    noCredit: anthropic(400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API."),
    spendingCap: anthropic(400, "invalid_request_error", "You have reached your specified API usage limits."),
    unknownModel: anthropic(404, "not_found_error", "model: no-such-model"),
    contextFull: anthropic(400, "invalid_request_error", "prompt is too long: 1200000 tokens > 1000000 maximum"),
    unheardOf: anthropic(400, "invalid_request_error", "Something unheard of."),
    limit: (resetsAt) =>
      anthropic(429, "rate_limit_error", "Rate limited", {
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-reset": String(Math.ceil(resetsAt / 1000)),
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
      }),
  },
  codex: {
    auth: openai(401, "invalid_api_key", "Incorrect API key provided."),
    overloaded: openai(503, "server_is_overloaded", "Overloaded"),
    noCredit: openai(429, "insufficient_quota", "You exceeded your current quota."),
    unknownModel: openai(
      400,
      "model_not_found",
      "The model `no-such-model` does not exist or you do not have access to it.",
    ),
    contextFull: openai(400, "context_length_exceeded", "Your input exceeds the context window of this model."),
    unheardOf: openai(400, "invalid_request_error", "Something unheard of."),
    limit: (resetsAt) =>
      openai(429, "usage_limit_reached", "Limit reached", {
        plan_type: "plus",
        resets_at: resetsAt && Math.ceil(resetsAt / 1000),
      }),
  },
};

export const never = () => new Promise(() => {});
