import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { parse } from "jsonc-parser";
import { z } from "zod";
import { unlessMissing } from "../../host/files.js";
import { getUserHome } from "../../host/home.js";
import type { Environment } from "../../lib/environment.js";
import { UnsupportedProviderError } from "../login.js";

const MANAGED_FOLDER = process.platform === "darwin" ? "/Library/Application Support/ClaudeCode" : "/etc/claude-code";

/** The variables that send claude to a cloud provider, which the broker does not support. */
export const PROVIDERS: Record<string, string> = {
  CLAUDE_CODE_USE_BEDROCK: "Amazon Bedrock",
  CLAUDE_CODE_USE_MANTLE: "Amazon Bedrock",
  CLAUDE_CODE_USE_ANTHROPIC_AWS: "Claude on AWS",
  CLAUDE_CODE_USE_VERTEX: "Google Vertex",
  CLAUDE_CODE_USE_FOUNDRY: "Microsoft Foundry",
};

const settingsSchema = z.object({
  apiKeyHelper: z.string().nullish(),
  env: z.record(z.string(), z.coerce.string()).catch({}),
});

interface Source extends Pick<z.infer<typeof settingsSchema>, "apiKeyHelper"> {
  name: string;
  env: Environment;
}

export function getClaudeFolder(env: Environment): string {
  return env.CLAUDE_CONFIG_DIR || join(getUserHome(env), ".claude");
}

/** Reads the user's settings and the company's managed settings. A repository's settings are never read. */
async function readSettings(env: Environment): Promise<Source[]> {
  const sources: Source[] = [];
  for (const name of [join(getClaudeFolder(env), "settings.json"), join(MANAGED_FOLDER, "managed-settings.json")]) {
    const settings = settingsSchema.safeParse(parse((await unlessMissing(readFile(name, "utf8"))) ?? "")).data;
    if (settings) sources.push({ name, ...settings });
  }
  return sources;
}

/**
 * Returns the environment, with defaults from the `env` of claude's settings files, which often holds a gateway and its
 * key.
 */
export async function readClaudeVariables(env: Environment): Promise<Environment> {
  const given = Object.entries(env).filter(([, value]) => value);
  return Object.assign({}, ...(await readSettings(env)).map((source) => source.env), Object.fromEntries(given));
}

export async function requireSupportedClaude(env: Environment): Promise<void> {
  const sources: Source[] = [{ name: "the environment", env }, ...(await readSettings(env))];
  for (const source of sources) {
    const setting = findUnsupportedSetting(source);
    if (!setting) continue;
    throw new UnsupportedProviderError(
      "claude",
      `${setting} in ${source.name}`,
      "Remove that, or set CLAUDE_CONFIG_DIR to a folder without it and give ANTHROPIC_API_KEY",
    );
  }
}

function findUnsupportedSetting({ apiKeyHelper, env }: Source): string | undefined {
  const variable = Object.keys(PROVIDERS).find((name) => /^(?:1|true|yes|on)$/i.test(env[name]?.trim() ?? ""));
  if (variable) return `${PROVIDERS[variable]} (${variable})`;
  if (env.ANTHROPIC_CUSTOM_HEADERS) return "ANTHROPIC_CUSTOM_HEADERS";
  return apiKeyHelper ? "apiKeyHelper" : undefined;
}
