// Apart from the engines, because every turn's broker loads it.

import type { ModelAccess } from "./login.js";
import type { Tool } from "./rules/agents.js";

interface ModelRequest {
  userAgent: string | undefined;
  model: string | undefined;
  access: ModelAccess;
}

type Headers = Record<string, string | undefined>;

const HEADERS: Partial<Record<Tool, (request: ModelRequest) => Headers>> = {
  // ChatGPT's backend offers a model only from some version of codex on.
  codex: ({ userAgent, model, access }) => ({
    version: /^\w+\/(\d\S*)/.exec(userAgent ?? "")?.[1],
    "x-codex-routing-hint": access.login && model && `model=${model}`,
  }),
};

/** The headers that a CLI sends to its vendor, and leaves out when it talks to the broker. */
export function requestHeaders(tool: Tool, request: ModelRequest): Headers {
  return HEADERS[tool]?.(request) ?? {};
}
