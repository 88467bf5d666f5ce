import { join } from "node:path";
import { z } from "zod";
import { InputError } from "../../domain/errors.js";
import { readJson } from "../host/files.js";
import { userHome } from "../host/home.js";
import { INSIDE } from "../sandboxes/sandbox.js";
import type { Engine, EngineEvent } from "./engine.js";
import { installedFile } from "./pinned.js";

const KEY = "CODEX_API_KEY";
const API_URL = "https://api.openai.com/v1";
const SUBSCRIPTION_URL = "https://chatgpt.com/backend-api/codex";

const loginSchema = z.object({
  OPENAI_API_KEY: z.string().nullish(),
  tokens: z.object({ access_token: z.string(), account_id: z.string().nullish() }).nullish(),
});

const count = z.number().nonnegative();
const itemSchema = z.object({
  id: z.string().default(""),
  type: z.string(),
  text: z.string().optional(),
  command: z.string().optional(),
  changes: z.array(z.object({ path: z.string() })).optional(),
});
const eventSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("thread.started"), thread_id: z.guid() }),
  z.object({
    type: z.literal(["item.started", "item.completed"]),
    item: itemSchema,
  }),
  z.object({
    type: z.literal("turn.completed"),
    usage: z.object({ input_tokens: count, cached_input_tokens: count.default(0), output_tokens: count }).optional(),
  }),
  z.object({ type: z.literal("turn.failed"), error: z.object({ message: z.string() }) }),
]);

/** Models whose highest effort is `xhigh`. codex passes any level on unchecked. */
const WITHOUT_MAX = /^(?:o\d|gpt-4|gpt-5(?:\.[0-5])?(?![.\d]))/;

export const codex: Engine = {
  reportsCost: false,
  requests: ["POST /responses", "POST /responses/compact", "GET /models"],
  npmPackage: "@openai/codex",
  freeRequest: "/models",
  stateFolder: ".codex",

  async access(env) {
    const file = join(env.CODEX_HOME || join(userHome(env), ".codex"), "auth.json");
    const login = await readJson(file, loginSchema).catch(() => undefined);
    const given = env.CODEX_API_KEY?.trim() || env.OPENAI_API_KEY?.trim();
    const key = given || login?.OPENAI_API_KEY;
    const bearing = (secret: string, url: string, more = {}) => ({
      baseUrl: env.OPENAI_BASE_URL || url,
      variable: KEY,
      headers: { authorization: `Bearer ${secret}`, ...more },
      secrets: [secret],
      isLogin: !given,
    });
    if (key) return bearing(key, API_URL);
    if (!login?.tokens) {
      throw new InputError(
        'No credentials for codex. A login kept in the system\'s keyring cannot be read. Set OPENAI_API_KEY or CODEX_API_KEY, run "codex login", or put every role on claude with --only-tool claude.',
      );
    }
    // Only the access token is taken. Refreshing it here would spend the refresh token and log the operator out.
    const { access_token, account_id } = login.tokens;
    if (hasExpired(access_token))
      throw new InputError(
        `The codex login in ${file} has expired. Start codex once to renew it, or set OPENAI_API_KEY.`,
      );
    return bearing(access_token, SUBSCRIPTION_URL, account_id ? { "chatgpt-account-id": account_id } : {});
  },

  command({ model, effort, sessionId, broker }) {
    // Retries can be bounded only on a provider of our own.
    const provider = [
      'name="story"',
      `base_url=${JSON.stringify(broker.url)}`,
      'wire_api="responses"',
      `env_key="${KEY}"`,
      "request_max_retries=2",
      "stream_max_retries=2",
    ];
    const config = [
      ...(effort ? [`model_reasoning_effort="${effort === "max" && WITHOUT_MAX.test(model) ? "xhigh" : effort}"`] : []),
      'model_provider="story"',
      `model_providers.story={${provider.join(",")}}`,
      'approval_policy="never"',
      "analytics.enabled=false",
      "check_for_update_on_startup=false",
      `shell_environment_policy.exclude=["${KEY}"]`,
      // A login shell would take its PATH from /etc/profile and lose the toolchain.
      "allow_login_shell=false",
      // The tree's AGENTS.md and skills are the coder's work. The base commit's instructions come in the prompt.
      "project_doc_max_bytes=0",
      "skills.include_instructions=false",
    ];
    // A shell snapshot would write the environment, `pass_env` included, to the run directory.
    const disabled = ["plugins", "hooks", "unbounded_connection_retries", "shell_snapshot"];
    return {
      argv: [
        ...["codex", "exec", "--json", "-m", model, "--ignore-user-config", "--ignore-rules", "--skip-git-repo-check"],
        ...config.flatMap((setting) => ["-c", setting]),
        ...disabled.flatMap((feature) => ["--disable", feature]),
        // The sandbox is the boundary; codex's own does not start inside another.
        ...["--dangerously-bypass-approvals-and-sandbox", "-C", INSIDE.workspace],
        ...(sessionId ? ["resume", sessionId] : []),
        "-",
      ],
      env: { [KEY]: broker.standIn },
    };
  },

  parse(line): EngineEvent[] {
    const { data: event } = eventSchema.safeParse(line);
    switch (event?.type) {
      case undefined:
        return [];
      case "thread.started":
        return [{ type: "session", id: event.thread_id }];
      case "item.started":
      case "item.completed":
        return eventsOfItem(event.item, event.type === "item.started");
      case "turn.completed": {
        if (!event.usage) return [{ type: "finished" }];
        const { input_tokens: input, cached_input_tokens: cachedInput, output_tokens: output } = event.usage;
        return [{ type: "tokens", total: { input, cachedInput, output } }, { type: "finished" }];
      }
      case "turn.failed":
        return [{ type: "failed", message: event.error.message }];
    }
  },

  pinnedProgram: () => installedFile("@openai/codex/bin/codex.js"),
};

function eventsOfItem(
  { id, type, text, command, changes }: z.infer<typeof itemSchema>,
  started: boolean,
): EngineEvent[] {
  // Error items also occur in turns that succeed.
  if (type === "error") return [];
  if (command === undefined) {
    const edited = changes && `Edit ${changes.map(({ path }) => path).join(", ")}`;
    return started ? [] : [{ type: "activity", text: text ?? edited ?? type }];
  }
  const tool: EngineEvent = { type: "tool", id, running: started };
  return started ? [{ type: "activity", text: `$ ${command}` }, tool] : [tool];
}

function hasExpired(jwt: string): boolean {
  const claims = Buffer.from(jwt.split(".")[1] ?? "", "base64url").toString();
  return Number(/"exp": *(\d+)/.exec(claims)?.[1]) * 1000 <= Date.now();
}
