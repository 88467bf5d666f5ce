import { chmodSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { listLoginVariables, readModelAccess } from "../../src/engines/access.js";
import { NoCredentialsError } from "../../src/engines/login.js";
import { CredentialCache } from "../../src/engines/signing/index.js";
import { readCopiedSecrets } from "../../src/git/copied-files.js";
import { scratchFolder, writeFiles } from "../support/world.js";

function homeWith(files) {
  const home = scratchFolder("logins");
  onTestFinished(() => rmSync(home, { recursive: true }));
  const texts = Object.entries(files).map(([path, text]) => [path, text.length ? text : JSON.stringify(text)]);
  writeFiles(home, Object.fromEntries(texts));
  return home;
}

const OPENCODE_AUTH = ".local/share/opencode/auth.json";
const opencodeConfig = (config) => ({ ".config/opencode/opencode.json": config });

const tokens = { access_token: "the-login", refresh_token: "refresh", account_id: "account" };

test.each([
  [{ auth_mode: "chatgpt", OPENAI_API_KEY: "the-key", tokens }, "the-login", "chatgpt.com"],
  [{ auth_mode: "apikey", OPENAI_API_KEY: "the-key", tokens }, "the-key", "api.openai.com"],
  [{ OPENAI_API_KEY: "the-key" }, "the-key", "api.openai.com"],
  [{ OPENAI_API_KEY: null, tokens }, "the-login", "chatgpt.com"],
])("codex's auth.json of %j pays with %s at %s", async (auth, secret, host) => {
  const { headers, baseUrl } = await readModelAccess("codex", { HOME: homeWith({ ".codex/auth.json": auth }) });
  expect([headers.authorization, new URL(baseUrl).host]).toEqual([`Bearer ${secret}`, host]);
});

test("a subscriber who has logged out is not billed on an old key", async () => {
  const HOME = homeWith({ ".codex/auth.json": { auth_mode: "chatgpt", OPENAI_API_KEY: "the-key" } });
  await expect(readModelAccess("codex", { HOME })).rejects.toThrow(NoCredentialsError);
});

test.each([
  ["claude", {}, { CLAUDE_CODE_USE_FOUNDRY: "1" }, /Microsoft Foundry \(CLAUDE_CODE_USE_FOUNDRY\) in the environment/],
  ["claude", { ".claude/settings.json": { env: { CLAUDE_CODE_USE_MANTLE: 1 } } }, {}, /Mantle.*settings.json/],
  ["claude", { ".claude/settings.json": '\uFEFF{\r\n"modelOverrides": { "a": "b" },\r\n}' }, {}, /modelOverrides/],
  ["claude", { ".claude/settings.json": { apiKeyHelper: ["vault"] } }, {}, /settings.json is not a settings file/],
  ["claude", {}, { CLAUDE_CODE_CLIENT_CERT: "/me.pem" }, /a client certificate/],
  ["claude", {}, { CLAUDE_CODE_USE_BEDROCK: "1" }, /AWS_REGION is not set/],
  ["claude", {}, { CLAUDE_CODE_USE_BEDROCK: "1", AWS_REGION: "x.example/" }, /AWS_REGION is "x.example\/"/],
  ["claude", {}, { CLAUDE_CODE_USE_VERTEX: "1", CLOUD_ML_REGION: "us" }, /ANTHROPIC_VERTEX_PROJECT_ID is not set/],
  ["claude", {}, { CLAUDE_CODE_USE_BEDROCK: "1", CLAUDE_CODE_USE_VERTEX: "1" }, /Unset one/],
  [
    "claude",
    {},
    { ANTHROPIC_CUSTOM_HEADERS: "A: b\nsecret" },
    /^Header 2 in ANTHROPIC_CUSTOM_HEADERS is not of the form "Name: value".$/,
  ],
  ["gemini", {}, { GEMINI_API_KEY: "a-key", GOOGLE_GENAI_USE_VERTEXAI: "true" }, /GOOGLE_GENAI_USE_VERTEXAI/],
  [
    "gemini",
    { ".gemini/settings.json": { security: { auth: { selectedType: "vertex-ai" } } } },
    { GEMINI_API_KEY: "a-key" },
    /Google Vertex/,
  ],
  ["opencode", opencodeConfig({ model: "qwen3" }), {}, /Name it as PROVIDER\/MODEL/],
  ["opencode", opencodeConfig({ model: "groq/llama" }), {}, /"groq" has no address. Set OPENAI_BASE_URL/],
  ["opencode", opencodeConfig({ model: "a/b", provider: { a: { npm: "@ai-sdk/azure" } } }), {}, /@ai-sdk\/azure/],
  ["opencode", opencodeConfig({ model: "a/b", provider: { a: { options: { region: "eu" } } } }), {}, /option "region"/],
  ["opencode", opencodeConfig('{ "model": "a/b'), {}, /opencode.json is not valid JSON/],
  [
    "opencode",
    { ...opencodeConfig({ model: "github-copilot/gpt-5" }), [OPENCODE_AUTH]: { "github-copilot": { type: "oauth" } } },
    { OPENAI_BASE_URL: "https://gw.example/v1" },
    /a subscription's login/,
  ],
  [
    "opencode",
    opencodeConfig({ model: "amazon-bedrock/x" }),
    { OPENAI_BASE_URL: "https://gw.example" },
    /the provider amazon-bedrock/,
  ],
  [
    "opencode",
    opencodeConfig({ model: "openai/x", disabled_providers: ["openai"] }),
    {},
    /turns the provider openai off/,
  ],
  [
    "opencode",
    opencodeConfig({ model: "openai/x", provider: { openai: { models: { x: { options: { apiKey: "k" } } } } } }),
    {},
    /"apiKey" for the model/,
  ],
  [
    "opencode",
    { ...opencodeConfig({ model: "openai/x" }), [OPENCODE_AUTH]: { openai: { type: "api", key: "own-key" } } },
    { OPENAI_BASE_URL: "https://gw.example/v1", OPENAI_API_KEY: undefined },
    /is not sent to the address in OPENAI_BASE_URL/,
  ],
  // Its own key must not go to the gateway that is meant for codex.
  [
    "opencode",
    { ...opencodeConfig({ model: "groq/llama" }), [OPENCODE_AUTH]: { groq: { type: "api", key: "groq-key" } } },
    { OPENAI_BASE_URL: "https://gw.example/v1" },
    /Give it a baseURL/,
  ],
  ["codex", { ".codex/config.toml": 'model_provider = "amazon-bedrock"' }, {}, /model_provider = "amazon-bedrock"/],
  ["codex", { ".codex/config.toml": "model_provider = " }, {}, /config.toml is not valid TOML/],
])("%s with %j and %j is refused, although it has a key", async (tool, files, env, message) => {
  const keys = { ANTHROPIC_API_KEY: "a-key", OPENAI_API_KEY: "a-key" };
  await expect(readModelAccess(tool, { HOME: homeWith(files), ...keys, ...env })).rejects.toThrow(message);
});

test("a provider that is switched off is no error, and a gateway in claude's settings is used", async () => {
  const env = { CLAUDE_CODE_USE_BEDROCK: "0", ANTHROPIC_BASE_URL: "https://gw.example", ANTHROPIC_AUTH_TOKEN: "token" };
  expect(await readModelAccess("claude", { HOME: homeWith({ ".claude/settings.json": { env } }) })).toMatchObject({
    baseUrl: "https://gw.example",
    headers: { authorization: "Bearer token" },
  });
});

test("a login that claude has blanked has expired, which is not the same as none", async () => {
  const claudeAiOauth = { accessToken: "", refreshToken: "", expiresAt: 0 };
  const HOME = homeWith({ ".claude/.credentials.json": { claudeAiOauth } });
  const error = await readModelAccess("claude", { HOME }).catch((thrown) => thrown);
  expect([error instanceof NoCredentialsError, error.message]).toEqual([false, expect.stringMatching(/has expired/)]);
});

const stored = JSON.stringify({ claudeAiOauth: { accessToken: "from-keychain" } });

test.each([
  [undefined, "Claude Code-credentials", stored],
  // printf %s /Users/me/.claude-work | shasum -a 256
  ["/Users/me/.claude-work", "Claude Code-credentials-1e91dd84", Buffer.from(stored).toString("hex")],
])("on macOS, the login of the folder %s is the Keychain's item %s", async (folder, service, value) => {
  const platform = vi.spyOn(process, "platform", "get").mockReturnValue("darwin");
  onTestFinished(() => platform.mockRestore());
  const HOME = homeWith({
    "bin/security": `#!/bin/sh\n[ "$*" = "find-generic-password -a me -s ${service} -w" ] && echo '${value}' || exit 44`,
    ".claude/.credentials.json": { claudeAiOauth: { accessToken: "from-file" } },
  });
  chmodSync(join(HOME, "bin/security"), 0o755);
  const read = async (env) => (await readModelAccess("claude", { HOME, PATH: join(HOME, "bin"), ...env })).secrets;
  expect(await read({ USER: "me", CLAUDE_CONFIG_DIR: folder })).toEqual(["from-keychain"]);
  expect(await read({ USER: "somebody-else" })).toEqual(["from-file"]);
});

test.each([
  ["ollama/qwen3", {}, "chatCompletions http://127.0.0.1:11434/v1 local", undefined],
  [
    "ollama/qwen3",
    { OLLAMA_HOST: "0.0.0.0", OPENAI_BASE_URL: "https://gw.example" },
    "chatCompletions http://127.0.0.1:11434/v1 local",
    undefined,
  ],
  ["ollama/qwen3", { OLLAMA_HOST: "https://gpu.example/" }, "chatCompletions https://gpu.example/v1 local", undefined],
  [
    "mine/qwen3",
    { OPENAI_BASE_URL: "http://192.168.1.9:8000/v1" },
    "chatCompletions http://192.168.1.9:8000/v1 local",
    "openai-key",
  ],
  [
    "openai/gpt-5.5",
    { OPENAI_BASE_URL: "https://gw.example/v1" },
    "chatCompletions https://gw.example/v1",
    "openai-key",
  ],
  [
    "ollama/qwen3",
    { OPENAI_BASE_URL: "https://gw.example/v1" },
    "chatCompletions http://127.0.0.1:11434/v1 local",
    undefined,
  ],
  [
    "ollama/qwen3",
    { OPENAI_BASE_URL: "http://10.0.0.5/v1" },
    "chatCompletions http://127.0.0.1:11434/v1 local",
    undefined,
  ],
  [
    "lmstudio/qwen3",
    { OPENAI_BASE_URL: "http://localhost:99/v1" },
    "chatCompletions http://localhost:99/v1 local",
    "openai-key",
  ],
  ["openai/gpt-5.5", {}, "responses https://api.openai.com/v1", "openai-key"],
  [
    "openrouter/qwen/qwen3",
    { OPENROUTER_API_KEY: "router-key", OPENAI_BASE_URL: "https://gw.example" },
    "openRouter https://openrouter.ai/api/v1",
    "router-key",
  ],
])("opencode's %s with %j is at %s", async (model, env, server, key) => {
  const given = { HOME: homeWith({}), OPENAI_API_KEY: "openai-key", ...env };
  const { api, baseUrl, isLocal, secrets } = await readModelAccess("opencode", given, model);
  expect([`${api} ${baseUrl}${isLocal ? " local" : ""}`, secrets[0]]).toEqual([server, key]);
});

test("a .env file is read whole, whatever its blank lines and line endings", async () => {
  const text =
    "\uFEFF# Keys\rGEMINI_API_KEY=the-key\r\n  \nGOOGLE_GEMINI_BASE_URL=https://gw.example\n \nAPP_TOKEN=the-token\n";
  const HOME = homeWith({ ".env": text });
  expect(await readModelAccess("gemini", { HOME })).toMatchObject({
    baseUrl: "https://gw.example",
    secrets: ["the-key"],
  });
  expect(await readCopiedSecrets(HOME, [".env"])).toEqual(["the-key", "the-token"]);
});

test("opencode's own configuration is read as people save it, and the worker gets the variables that it names", async () => {
  const options =
    '{ "baseURL": "https://llm.example/v1", "apiKey": "{file:~/key}", "headers": { "X-Token": "{env:TEAM}" }, }';
  const config = `\uFEFF{\r\n// Mine\r\n"model": "corp/big", "provider": { "corp": { "options": ${options} } },\r\n}`;
  const env = { HOME: homeWith({ ...opencodeConfig(config), key: "the-key\n" }), TEAM: "the-token" };
  expect(await readModelAccess("opencode", env)).toMatchObject({
    headers: { authorization: "Bearer the-key", "x-token": "the-token" },
    secrets: ["the-key", "the-token"],
  });
  expect(await listLoginVariables(env)).toContain("TEAM");
});

test("a later configuration of opencode adds to a provider, and keeps its gateway", async () => {
  const HOME = homeWith({
    ...opencodeConfig({ provider: { anthropic: { options: { baseURL: "https://gw.example/v1" } } } }),
    ".opencode/opencode.json": { provider: { anthropic: { models: { x: { reasoning: true } } } } },
  });
  expect(await readModelAccess("opencode", { HOME, ANTHROPIC_API_KEY: "a-key" }, "anthropic/x")).toMatchObject({
    baseUrl: "https://gw.example",
    model: { settings: { reasoning: true } },
  });
});

test("a proxy in claude's settings is used unless the environment names one, and its password is a secret", async () => {
  const https_proxy = "http://me:the-password@proxy.example:3128";
  const env = { HOME: homeWith({ ".claude/settings.json": { env: { https_proxy } } }), ANTHROPIC_API_KEY: "the-key" };
  const { networkVariables, secrets } = await readModelAccess("claude", env);
  expect([networkVariables, new Set(secrets)]).toEqual([{ https_proxy }, new Set(["the-key", "the-password"])]);
  expect((await readModelAccess("claude", { ...env, HTTPS_PROXY: "http://mine.example" })).networkVariables).toEqual(
    {},
  );
});

test("a cloud's variables go to the worker only when claude uses that cloud", async () => {
  const env = { HOME: homeWith({}), AWS_SECRET_ACCESS_KEY: "secret" };
  expect(await listLoginVariables(env)).not.toContain("AWS_SECRET_ACCESS_KEY");
  expect(await listLoginVariables({ ...env, CLAUDE_CODE_USE_BEDROCK: "1" })).toContain("AWS_SECRET_ACCESS_KEY");
});

test.each([
  [{ AWS_BEARER_TOKEN_BEDROCK: "api-key" }, { authorization: "Bearer api-key" }],
  [{ CLAUDE_CODE_SKIP_BEDROCK_AUTH: "1" }, {}],
])("Bedrock with %j needs no signing", async (env, headers) => {
  const access = await readModelAccess("claude", {
    HOME: homeWith({}),
    CLAUDE_CODE_USE_BEDROCK: "1",
    AWS_REGION: "us-west-2",
    ...env,
  });
  expect([access.headers, access.signing]).toEqual([headers, undefined]);
});

test("awsCredentialExport is run once, and again when its credentials are refused", async () => {
  const printed = JSON.stringify({ Credentials: { AccessKeyId: "AKIA", SecretAccessKey: "secret-%s" } });
  const awsCredentialExport = `echo >> runs; printf '${printed}' $(wc -l < runs)`;
  const HOME = homeWith({ ".claude/settings.json": { awsCredentialExport } });
  const env = { HOME, PATH: process.env.PATH, CLAUDE_CODE_USE_BEDROCK: "1", AWS_REGION: "us-west-2" };
  const cache = new CredentialCache((await readModelAccess("claude", env)).signing, env);
  const [first, second] = await Promise.all([cache.get(), cache.get()]);
  expect([first, second, await cache.get(first)].map(({ secrets }) => secrets[1])).toEqual([
    "secret-1",
    "secret-1",
    "secret-2",
  ]);
});

test("awsAuthRefresh is run when there are no credentials, and once when the same ones are refused again", async () => {
  const printed = JSON.stringify({ AccessKeyId: "AKIA", SecretAccessKey: "secret-%s" });
  const HOME = homeWith({
    ".claude/settings.json": {
      awsCredentialExport: `test -e logins && printf '${printed}' $(head -2 logins | wc -l)`,
      awsAuthRefresh: "echo >> logins",
    },
  });
  const env = { HOME, PATH: process.env.PATH, CLAUDE_CODE_USE_BEDROCK: "1", AWS_REGION: "us-west-2" };
  const cache = new CredentialCache((await readModelAccess("claude", env)).signing, env);
  const fetched = [await cache.get()];
  while (fetched.length < 5) fetched.push(await cache.get(fetched.at(-1)));
  expect(fetched.map(({ secrets }) => secrets[1])).toEqual(["secret-1", ...Array(4).fill("secret-2")]);
  expect(readFileSync(join(HOME, "logins"), "utf8")).toBe("\n".repeat(3));
});
