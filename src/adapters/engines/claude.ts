import { join } from "node:path";
import { z } from "zod";
import type { Environment } from "../../domain/environment.js";
import { InputError } from "../../domain/errors.js";
import { readJson } from "../host/files.js";
import { userHome } from "../host/home.js";
import type { Engine, EngineEvent } from "./engine.js";
import { installedFile } from "./pinned.js";

const KEYS = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"];
const FIX = 'Set ANTHROPIC_API_KEY, or set CLAUDE_CODE_OAUTH_TOKEN to a token from "claude setup-token"';

const loginSchema = z.object({ claudeAiOauth: z.object({ accessToken: z.string(), expiresAt: z.number().nullish() }) });

const block = z.object({
  type: z.string(),
  text: z.string().optional(),
  id: z.string().optional(),
  name: z.string().optional(),
  input: z.record(z.string(), z.unknown()).optional(),
});
const toolResult = z.object({ tool_use_id: z.string().optional() });
const eventSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("system"), subtype: z.literal("init"), session_id: z.uuid() }),
  z.object({
    type: z.literal("assistant"),
    error: z.string().nullish(),
    message: z.object({ content: z.array(block) }),
  }),
  z.object({ type: z.literal("user"), message: z.object({ content: z.array(toolResult) }) }),
  z.object({
    type: z.literal("rate_limit_event"),
    // A plain 429 is "rejected" too, and has no reset.
    rate_limit_info: z.object({ status: z.literal("rejected"), resetsAt: z.number() }),
  }),
  z.object({
    type: z.literal("result"),
    // API failures have the subtype "success", so only this flag tells.
    is_error: z.boolean(),
    result: z.string().nullish(),
    errors: z.array(z.string()).default([]),
    api_error_status: z.number().nullish(),
    api_error: z.string().nullish(),
    terminal_reason: z.string().nullish(),
    // `total_cost_usd` runs on over a resumed session; this covers one result.
    model_usage_since_last_result: z.record(z.string(), z.object({ costUSD: z.number().nonnegative() })).optional(),
  }),
]);

export const claude: Engine = {
  reportsCost: true,
  requests: ["POST /v1/messages", "POST /v1/messages/count_tokens"],
  npmPackage: "@anthropic-ai/claude-code",
  freeRequest: "/v1/models",
  stateFolder: ".claude",

  async access(env) {
    const name = KEYS.find((key) => env[key]?.trim());
    const secret = name ? (env[name]?.trim() ?? "") : await loginToken(env);
    const [header, value] =
      name === "ANTHROPIC_API_KEY" ? ["x-api-key", secret] : ["authorization", `Bearer ${secret}`];
    return {
      baseUrl: env.ANTHROPIC_BASE_URL || "https://api.anthropic.com",
      variable: name ?? "CLAUDE_CODE_OAUTH_TOKEN",
      headers: { [header]: value },
      secrets: [secret],
      isLogin: !name,
    };
  },

  command({ model, effort, budgetUsd, sessionId, broker }) {
    return {
      argv: [
        ...["claude", "-p", "--output-format", "stream-json", "--verbose", "--model", model],
        ...(effort ? ["--effort", effort] : []),
        ...(budgetUsd === null ? [] : ["--max-budget-usd", Math.max(budgetUsd, 1e-6).toFixed(6)]),
        // The tree's hooks, MCP servers and settings are the agent's own work, and must not configure it.
        ...["--safe-mode", "--setting-sources", "", "--strict-mcp-config"],
        // The sandbox is the boundary.
        ...["--permission-mode", "bypassPermissions"],
        ...(sessionId ? ["--resume", sessionId] : []),
      ],
      env: {
        [broker.variable]: broker.standIn,
        ANTHROPIC_BASE_URL: broker.url,
        IS_SANDBOX: "1",
        DISABLE_AUTOUPDATER: "1",
        CLAUDE_CODE_MAX_RETRIES: "2",
        CLAUDE_CODE_NO_MODEL_FALLBACK: "1",
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
        CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: "1",
        CLAUDE_CODE_DISABLE_AUTO_MEMORY: "1",
        // Otherwise "@/some/path" in a story pulls that file into the prompt.
        CLAUDE_CODE_DISABLE_ATTACHMENTS: "1",
        // Tests run in the foreground, and the default of two minutes is short for a suite.
        BASH_DEFAULT_TIMEOUT_MS: "900000",
        BASH_MAX_TIMEOUT_MS: "3600000",
      },
    };
  },

  parse(line): EngineEvent[] {
    const { data: event } = eventSchema.safeParse(line);
    switch (event?.type) {
      case undefined:
        return [];
      case "system":
        return [{ type: "session", id: event.session_id }];
      case "assistant":
        return event.error ? [] : event.message.content.flatMap(eventsOfBlock);
      case "user":
        return event.message.content.flatMap(({ tool_use_id: id }) => (id ? { type: "tool", id, running: false } : []));
      case "rate_limit_event":
        return [{ type: "limit", resetsAt: event.rate_limit_info.resetsAt * 1000 }];
      case "result": {
        const usage = event.model_usage_since_last_result;
        const cost: EngineEvent[] = usage
          ? [{ type: "cost", usd: Object.values(usage).reduce((sum, { costUSD }) => sum + costUSD, 0) }]
          : [];
        // Its codes outlast its wordings.
        const code = [event.api_error, event.terminal_reason].find((each) => /^usage_limit|^aborted/.test(each ?? ""));
        const remark = code ?? (event.api_error_status && `HTTP ${event.api_error_status}`);
        const message = [event.result, ...event.errors, remark && `(${remark})`].filter(Boolean).join(" ");
        return [...cost, event.is_error ? { type: "failed", message } : { type: "finished" }];
      }
    }
  },

  // The platform's own package, because the `claude` launcher works only after its install script has run.
  pinnedProgram: () => installedFile(`@anthropic-ai/claude-code-${process.platform}-${process.arch}/claude`),
};

function eventsOfBlock({ type, text, id, name, input = {} }: z.infer<typeof block>): EngineEvent[] {
  if (type !== "tool_use" || !id) return [{ type: "activity", text: text ?? type }];
  const subject = [input.command, input.file_path, input.pattern, input.description].find((each) => each);
  const activity = name === "Bash" ? `$ ${subject}` : [name, subject].join(" ").trim();
  return [
    { type: "activity", text: activity },
    { type: "tool", id, running: true },
  ];
}

/** Only the access token is taken. Refreshing it here would spend the refresh token and log the operator out. */
async function loginToken(env: Environment): Promise<string> {
  const file = join(env.CLAUDE_CONFIG_DIR || join(userHome(env), ".claude"), ".credentials.json");
  const login = (await readJson(file, loginSchema).catch(() => undefined))?.claudeAiOauth;
  if (!login) {
    const keychain = process.platform === "darwin" ? " A login kept in the macOS Keychain cannot be read." : "";
    throw new InputError(
      `No credentials for claude.${keychain} ${FIX}, or put every role on codex with --only-tool codex.`,
    );
  }
  if (login.expiresAt && login.expiresAt <= Date.now())
    throw new InputError(`The claude login in ${file} has expired. ${FIX}, or start claude once to renew it.`);
  return login.accessToken;
}
