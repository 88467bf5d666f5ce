import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { parse as parseEnv } from "dotenv";
import { parse } from "jsonc-parser";
import { z } from "zod";
import { unlessMissing } from "../../host/files.js";
import { getUserHome } from "../../host/home.js";
import { type Environment, isSwitchedOn, withDefaults } from "../../lib/environment.js";
import { listHeaderSecrets, parseHeaders } from "../headers.js";
import { type Login, NoCredentialsError, UnsupportedProviderError } from "../login.js";

const KEY = "GEMINI_API_KEY";
/** The switches that send gemini to a service other than the Gemini API. */
const OTHER_SERVICES = ["GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_GENAI_USE_GCA", "GEMINI_CLI_USE_COMPUTE_ADC"];
const FIX = `Set ${KEY} to a key from Google AI Studio`;

const settingsSchema = z.object({
  security: z.object({ auth: z.object({ selectedType: z.string().optional(), enforcedType: z.string().optional() }) }),
});

export const geminiLogin: Login = {
  listVariables: async () => [
    KEY,
    "GOOGLE_GEMINI_BASE_URL",
    "GOOGLE_GENAI_API_VERSION",
    "GEMINI_API_KEY_AUTH_MECHANISM",
    "GEMINI_CLI_CUSTOM_HEADERS",
    "GEMINI_CLI_HOME",
    ...OTHER_SERVICES,
  ],
  listSecretFiles: (env) =>
    [".env", "oauth_creds.json", "settings.json"].map((name) => join(getGeminiFolder(env), name)),

  async read(given) {
    const env = await readGeminiVariables(given);
    const key = env[KEY]?.trim();
    if (!key) throw new NoCredentialsError("gemini", `${FIX}. A sign-in with a Google account cannot be used`);
    const custom = parseHeaders("GEMINI_CLI_CUSTOM_HEADERS", env.GEMINI_CLI_CUSTOM_HEADERS, /,(?=\s*[\w-]+\s*:)/);
    return {
      api: "google",
      baseUrl: env.GOOGLE_GEMINI_BASE_URL || "https://generativelanguage.googleapis.com",
      variable: KEY,
      headers: {
        "x-goog-api-key": key,
        ...(env.GEMINI_API_KEY_AUTH_MECHANISM === "bearer" && { authorization: `Bearer ${key}` }),
        ...custom,
      },
      secrets: [key, ...listHeaderSecrets(custom)],
    };
  },

  async requireSupported(given) {
    const env = await readGeminiVariables(given);
    // Without a key, the missing key is the thing to report.
    if (!env[KEY]) return;
    const setting = await findUnsupportedSetting(env);
    if (setting) throw new UnsupportedProviderError("gemini", setting, `Remove that to use ${KEY}`);
  },
};

async function findUnsupportedSetting(env: Environment): Promise<string | undefined> {
  const service = OTHER_SERVICES.find((name) => isSwitchedOn(env[name]));
  if (service) return service;
  if ((env.GOOGLE_GENAI_API_VERSION || "v1beta") !== "v1beta") return "GOOGLE_GENAI_API_VERSION";
  const file = join(getGeminiFolder(env), "settings.json");
  const settings = settingsSchema.safeParse(parse((await unlessMissing(readFile(file, "utf8"))) ?? "")).data;
  const { selectedType, enforcedType = "gemini-api-key" } = settings?.security.auth ?? {};
  if (enforcedType !== "gemini-api-key") return `an enforced sign-in of the kind "${enforcedType}" in ${file}`;
  return selectedType === "vertex-ai" ? `Google Vertex in ${file}` : undefined;
}

function getGeminiFolder(env: Environment): string {
  return join(env.GEMINI_CLI_HOME || getUserHome(env), ".gemini");
}

/** Adds defaults from the .env file in gemini's folder, or else in HOME. A repository's is never read. */
async function readGeminiVariables(env: Environment): Promise<Environment> {
  const readIn = (folder: string) => readFile(join(folder, ".env"), "utf8").catch(() => undefined);
  const text = (await readIn(getGeminiFolder(env))) ?? (await readIn(getUserHome(env))) ?? "";
  return withDefaults(env, parseEnv(text));
}
