import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { parse } from "jsonc-parser";
import { z } from "zod";
import { unlessMissing } from "../../host/files.js";
import { getUserHome } from "../../host/home.js";
import { type Environment, isSwitchedOn, pickNamedVariables, withDefaults } from "../../lib/environment.js";
import { InputError } from "../../lib/errors.js";
import { UnsupportedProviderError } from "../login.js";

const MANAGED_FOLDER = process.platform === "darwin" ? "/Library/Application Support/ClaudeCode" : "/etc/claude-code";

/** The variables that say how claude reaches its model. */
export const OWN_VARIABLE =
  /^(?:ANTHROPIC_\w+|CLAUDE_CONFIG_DIR|CLAUDE_CODE_(?:OAUTH_TOKEN|USE_\w+|SKIP_\w+_AUTH|CLIENT_CERT|API_KEY_HELPER_TTL_MS|DISABLE_EXPERIMENTAL_BETAS))$/;

/** The switches that send claude to a provider that the broker does not support. */
const UNSUPPORTED_PROVIDERS: Record<string, string> = {
  CLAUDE_CODE_USE_MANTLE: "Amazon Bedrock's Mantle endpoint",
  CLAUDE_CODE_USE_ANTHROPIC_AWS: "Claude on AWS",
  CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD: "Claude on Google Cloud",
  CLAUDE_CODE_USE_FOUNDRY: "Microsoft Foundry",
  CLAUDE_CODE_USE_GATEWAY: "a gateway's own sign-in",
};
const UNSUPPORTED_VARIABLES: Record<string, string> = {
  CLAUDE_CODE_CLIENT_CERT: "a client certificate",
  ANTHROPIC_UNIX_SOCKET: "a Unix socket",
  ANTHROPIC_FEDERATION_RULE_ID: "identity federation",
  ANTHROPIC_SMALL_FAST_MODEL_AWS_REGION: "a second AWS region",
};

const settingsSchema = z.object({
  apiKeyHelper: z.string().nullish(),
  awsAuthRefresh: z.string().nullish(),
  awsCredentialExport: z.string().nullish(),
  gcpAuthRefresh: z.string().nullish(),
  modelOverrides: z.record(z.string(), z.unknown()).nullish(),
  env: z.record(z.string(), z.coerce.string()).catch({}),
});
type StoredSettings = z.infer<typeof settingsSchema>;

export interface ClaudeSettings extends Omit<StoredSettings, "env"> {
  /** The environment, with defaults from the settings' `env`, which often holds a gateway and its key. */
  env: Environment;
  /** The settings' `env` alone. */
  added: Environment;
}

interface Source extends Omit<StoredSettings, "env"> {
  name: string;
  env: Environment;
}

export function getClaudeFolder(env: Environment): string {
  return env.CLAUDE_CONFIG_DIR || join(getUserHome(env), ".claude");
}

/** Reads the user's settings and the company's managed settings. A repository's settings are never read. */
async function readSources(env: Environment): Promise<Source[]> {
  const sources: Source[] = [];
  for (const name of [join(getClaudeFolder(env), "settings.json"), join(MANAGED_FOLDER, "managed-settings.json")]) {
    const { data, error } = settingsSchema.safeParse(parse((await unlessMissing(readFile(name, "utf8"))) ?? "") ?? {});
    if (error) throw new InputError(`${name} is not a settings file of claude: ${z.prettifyError(error)}`);
    sources.push({ name, ...data });
  }
  return sources;
}

export async function readClaudeSettings(env: Environment): Promise<ClaudeSettings> {
  const sources = await readSources(env);
  const added: Environment = Object.assign({}, ...sources.map((source) => source.env));
  return Object.assign({}, ...sources, { env: withDefaults(env, added), added });
}

/** The variables that tell claude what its models are called, and what they accept, behind a cloud or a gateway. */
export function pickModelVariables(env: Environment): Record<string, string> {
  return pickNamedVariables(env, [
    "ANTHROPIC_(?:MODEL|SMALL_FAST_MODEL|DEFAULT_\\w*MODEL\\w*|BETAS)",
    "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS",
  ]);
}

export async function requireSupportedClaude(env: Environment): Promise<void> {
  const sources: Source[] = [{ name: "the environment", env }, ...(await readSources(env))];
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

function findUnsupportedSetting({ env, modelOverrides }: Source): string | undefined {
  const provider = Object.keys(UNSUPPORTED_PROVIDERS).find((name) => isSwitchedOn(env[name]));
  if (provider) return `${UNSUPPORTED_PROVIDERS[provider]} (${provider})`;
  const variable = Object.keys(UNSUPPORTED_VARIABLES).find((name) => env[name]);
  if (variable) return `${UNSUPPORTED_VARIABLES[variable]} (${variable})`;
  return Object.keys(modelOverrides ?? {}).length > 0 ? "modelOverrides" : undefined;
}
