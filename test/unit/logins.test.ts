import { chmodSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { readModelAccess } from "../../src/engines/access.js";
import { NoCredentialsError } from "../../src/engines/login.js";
import { scratchFolder, writeFiles } from "../support/world.js";

function homeWith(files) {
  const home = scratchFolder("logins");
  onTestFinished(() => rmSync(home, { recursive: true }));
  const texts = Object.entries(files).map(([path, text]) => [path, text.length ? text : JSON.stringify(text)]);
  writeFiles(home, Object.fromEntries(texts));
  return home;
}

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
  ["claude", {}, { CLAUDE_CODE_USE_BEDROCK: "1" }, /Amazon Bedrock \(CLAUDE_CODE_USE_BEDROCK\) in the environment/],
  ["claude", { ".claude/settings.json": { env: { CLAUDE_CODE_USE_VERTEX: 1 } } }, {}, /Google Vertex.*settings.json/],
  ["claude", { ".claude/settings.json": '\uFEFF{\r\n"apiKeyHelper": "vault read",\r\n}' }, {}, /apiKeyHelper/],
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
