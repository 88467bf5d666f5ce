import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { userInfo } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import { z } from "zod";
import { readJson } from "../../host/files.js";
import { type Environment, pickBasicVariables, pickNamedVariables, pickProxyVariables } from "../../lib/environment.js";
import { InputError } from "../../lib/errors.js";
import { tryParseJson } from "../../lib/mapping.js";
import { listSecrets } from "../../lib/secrets.js";
import { listHeaderSecrets, parseHeaders } from "../headers.js";
import { withHostCli } from "../host-cli.js";
import { type Login, type ModelAccess, NoCredentialsError } from "../login.js";
import { IGNORE_SETTINGS, PROGRAM } from "./cli.js";
import { isCredentialVariable, readCloudAccess } from "./clouds.js";
import {
  type ClaudeSettings,
  getClaudeFolder,
  OWN_VARIABLE,
  pickModelVariables,
  readClaudeSettings,
  requireSupportedClaude,
} from "./settings.js";

const KEYS = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"];
const FIX =
  'Run "claude auth login", or set ANTHROPIC_API_KEY, or set CLAUDE_CODE_OAUTH_TOKEN to a token from "claude setup-token"';

const storedSchema = z.object({
  claudeAiOauth: z.object({
    accessToken: z.string(),
    refreshToken: z.string().nullish(),
    expiresAt: z.number().nullish(),
    subscriptionType: z.string().nullish(),
  }),
});
type Stored = z.infer<typeof storedSchema>;

const KEY_HELPER_LIFE_MS = 5 * 60_000;

export const claudeLogin: Login = {
  listSecretFiles: (env) => [".credentials.json", "settings.json"].map((name) => join(getClaudeFolder(env), name)),
  requireSupported: requireSupportedClaude,
  renewal: { getFolder: getClaudeFolder, renew },

  async listVariables(env) {
    const settings = await readClaudeSettings(env);
    return Object.keys(env).filter((name) => OWN_VARIABLE.test(name) || isCredentialVariable(name, settings));
  },

  async read(env) {
    const settings = await readClaudeSettings(env);
    const access = readCloudAccess(settings) ?? (await readAnthropicAccess(settings, env));
    const custom = parseHeaders("ANTHROPIC_CUSTOM_HEADERS", settings.env.ANTHROPIC_CUSTOM_HEADERS, /\r?\n/);
    // The environment wins, in whichever case it spells a proxy's variable.
    const isUnset = ([name]: [string, string]) => !env[name.toLowerCase()] && !env[name.toUpperCase()];
    const proxy = Object.fromEntries(Object.entries(pickProxyVariables(settings.added)).filter(isUnset));
    return {
      ...access,
      headers: { ...access.headers, ...custom },
      networkVariables: { ...proxy, ...pickNamedVariables(settings.added, ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"]) },
      secrets: [...access.secrets, ...listHeaderSecrets(custom), ...listSecrets(proxy)],
    };
  },
};

/** Anthropic's own API, or a gateway that speaks it. */
async function readAnthropicAccess(settings: ClaudeSettings, env: Environment): Promise<ModelAccess> {
  const variables = settings.env;
  const server = {
    api: "anthropic" as const,
    baseUrl: variables.ANTHROPIC_BASE_URL || "https://api.anthropic.com",
    // A gateway may know the models by names of its own.
    ...(variables.ANTHROPIC_BASE_URL && { cliVariables: pickModelVariables(variables) }),
  };
  const variable = KEYS.find((key) => env[key]?.trim()) ?? KEYS.find((key) => variables[key]?.trim());
  // As in claude itself, the helper comes after a key and before a subscription.
  if (settings.apiKeyHelper && (!variable || variable === "CLAUDE_CODE_OAUTH_TOKEN")) {
    const lifeMs = Number(variables.CLAUDE_CODE_API_KEY_HELPER_TTL_MS) || KEY_HELPER_LIFE_MS;
    const signing = { kind: "helper" as const, command: settings.apiKeyHelper, lifeMs, env: settings.added };
    return { ...server, variable: "ANTHROPIC_API_KEY", headers: {}, secrets: [], signing };
  }
  if (!variable) {
    const login = await readLogin(env);
    return { ...server, ...login, cliVariables: { ...server.cliVariables, ...login.cliVariables } };
  }
  const key = variables[variable]?.trim() ?? "";
  const header = variable === "ANTHROPIC_API_KEY" ? ["x-api-key", key] : ["authorization", `Bearer ${key}`];
  return { ...server, variable, headers: Object.fromEntries([header]), secrets: [key] };
}

async function readLogin(env: Environment): Promise<Omit<ModelAccess, "api" | "baseUrl">> {
  const file = join(getClaudeFolder(env), ".credentials.json");
  // On macOS the CLI uses the file only when the Keychain is locked.
  const stored = (await readKeychain(env)) ?? (await readJson(file, storedSchema).catch(() => undefined));
  if (!stored) throw new NoCredentialsError("claude", FIX);
  const { accessToken, refreshToken, expiresAt, subscriptionType } = stored.claudeAiOauth;
  // The CLI stores empty tokens after its refresh token has been refused.
  if (!refreshToken && (!accessToken || (expiresAt && expiresAt <= Date.now())))
    throw new InputError(`The claude login in ${getClaudeFolder(env)} has expired, and cannot be renewed. ${FIX}.`);
  return {
    variable: "CLAUDE_CODE_OAUTH_TOKEN",
    // The CLI's default model depends on the plan.
    cliVariables: subscriptionType ? { CLAUDE_CODE_SUBSCRIPTION_TYPE: subscriptionType } : {},
    headers: { authorization: `Bearer ${accessToken}` },
    secrets: [accessToken, refreshToken ?? []].flat(),
    login: { expiresAt: expiresAt ?? null },
  };
}

/** Reads the macOS Keychain. The CLI writes its item with `security`, so that program can read it without a prompt. */
async function readKeychain(env: Environment): Promise<Stored | undefined> {
  if (process.platform !== "darwin") return undefined;
  const folder = env.CLAUDE_CONFIG_DIR?.normalize("NFC");
  const suffix = folder ? `-${createHash("sha256").update(folder).digest("hex").slice(0, 8)}` : "";
  const item = ["-a", env.USER || userInfo().username, "-s", `Claude Code-credentials${suffix}`];
  const { stdout = "" } = await execa("security", ["find-generic-password", ...item, "-w"], {
    env: pickBasicVariables(env),
    extendEnv: false,
    reject: false,
    timeout: 10_000,
  });
  // `security` prints a value that is not plain ASCII as hex.
  const text = /^[0-9a-f]+$/.test(stdout) ? Buffer.from(stdout, "hex").toString() : stdout;
  return storedSchema.safeParse(tryParseJson(text)).data;
}

/**
 * claude has no command that renews a login, and its short commands can exit before they have saved a new token. It
 * does renew before a model request and after a 401. So we point it at a loopback server that refuses the stale token
 * and answers any other with an error. No request reaches a model.
 */
async function renew(stale: ModelAccess, env: Environment): Promise<void> {
  const server = createServer((request, response) => {
    const isStale = request.headers.authorization === stale.headers.authorization;
    const error = { type: isStale ? "authentication_error" : "invalid_request_error", message: "No model is here." };
    request.resume();
    response.writeHead(isStale ? 401 : 400, { "content-type": "application/json" });
    response.end(JSON.stringify({ type: "error", error }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const noProxy = ["127.0.0.1", env.no_proxy || env.NO_PROXY || []].flat().join(",");
  const variables = {
    ...pickNamedVariables(env, ["CLAUDE_CONFIG_DIR"]),
    ANTHROPIC_BASE_URL: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    NO_PROXY: noProxy,
    no_proxy: noProxy,
    CLAUDE_CODE_MAX_RETRIES: "1",
    CLAUDE_CODE_NO_MODEL_FALLBACK: "1",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
  };
  const args = ["-p", "Hello", ...IGNORE_SETTINGS, "--no-session-persistence", "--tools", ""];
  try {
    await withHostCli(PROGRAM, env, { argv: (path) => [path, ...args], variables }, async (cli) => {
      cli.stdin.end();
      await cli;
    });
  } finally {
    server.closeAllConnections();
    server.close();
  }
}
