import { isIP } from "node:net";
import { bare, isPrivateAddress } from "../../host/addresses.js";
import type { Environment } from "../../lib/environment.js";
import { InputError } from "../../lib/errors.js";
import type { ApiName } from "../apis/index.js";
import { NoCredentialsError, UnsupportedProviderError } from "../login.js";
import { type ProviderConfig, readStoredLogins } from "./config.js";
import { KNOWN_PROVIDERS, LIBRARY_APIS, toOllamaUrl, UNSUPPORTED_PROVIDER } from "./providers.js";

/** The options of a provider that are used, and those that do not change where a request goes or who it comes from. */
const ACCEPTED_OPTIONS = [
  "baseURL",
  "apiKey",
  "headers",
  "name",
  "timeout",
  "chunkTimeout",
  "includeUsage",
  "setCacheKey",
];

interface Server {
  api: ApiName;
  baseUrl: string;
  key: string | undefined;
}

/** Finds where a provider's requests go. A key goes only to the address that it was given with. */
export async function findServer(
  provider: string,
  configured: ProviderConfig | undefined,
  env: Environment,
): Promise<Server> {
  const known = KNOWN_PROVIDERS.get(provider);
  const library = configured && readLibraryApi(provider, configured);
  const stored = (await readStoredLogins(env))[provider];
  const ownKey = configured?.options.apiKey || stored?.key;
  const givenKey = (known?.keyVariable && env[known.keyVariable]?.trim()) || undefined;
  const key = ownKey ?? givenKey;
  if (!key && stored) throw refuse(`a subscription's login for ${provider}`, "Give that provider an API key");

  const baseUrl = configured?.options.baseURL ?? configured?.api;
  if (baseUrl) return { api: library ?? known?.api ?? "chatCompletions", baseUrl, key };
  if (UNSUPPORTED_PROVIDER.test(provider)) throw refuse(`the provider ${provider}`, "Use an OpenAI-compatible server");

  const givenUrl = known?.urlVariable && env[known.urlVariable];
  if (known && givenUrl && givenUrl !== known.url) {
    if (ownKey && !givenKey) {
      throw new InputError(
        `opencode has a key of its own for ${provider}, which is not sent to the address in ${known.urlVariable}. Unset that, or give the provider a baseURL in your opencode.json.`,
      );
    }
    const api = provider === "openai" ? "chatCompletions" : known.api;
    return { api, baseUrl: provider === "ollama" ? toOllamaUrl(givenUrl) : givenUrl, key: givenKey };
  }
  if (known && key) return { api: known.api, baseUrl: known.url, key };

  // OPENAI_BASE_URL may have been set for codex. Because of it, the code for a known provider does not leave the
  // network, and the code for a model on this machine does not leave the machine.
  const compatible = env.OPENAI_BASE_URL;
  const isNearEnough = known?.keyVariable ? isOnOwnNetwork : isOnThisMachine;
  if (compatible && !key && (!known || compatible === known.url || isNearEnough(compatible))) {
    const api = compatible === known?.url ? known.api : "chatCompletions";
    return { api, baseUrl: compatible, key: env.OPENAI_API_KEY?.trim() };
  }
  if (known?.keyVariable)
    throw new NoCredentialsError("opencode", `Set ${known.keyVariable}, or run "opencode auth login"`);
  if (known) return { api: known.api, baseUrl: known.url, key };
  const fix = key ? "Give it a baseURL in your opencode.json" : "Set OPENAI_BASE_URL to its address";
  throw new InputError(
    `opencode's provider "${provider}" has no address. ${fix}, or choose from ${[...KNOWN_PROVIDERS.keys()].join(", ")}.`,
  );
}

/** Returns the API of the client library that a provider is configured with, and refuses what the broker cannot do. */
function readLibraryApi(provider: string, { npm, options }: ProviderConfig): ApiName | undefined {
  const option = Object.keys(options).find((name) => !ACCEPTED_OPTIONS.includes(name));
  if (option) throw refuse(`the option "${option}" of the provider ${provider}`, "Remove it");
  const api = npm ? LIBRARY_APIS[npm] : undefined;
  if (npm && !api) throw refuse(`the package ${npm} for ${provider}`, "Use an OpenAI-compatible server");
  return api;
}

function refuse(setting: string, fix: string): UnsupportedProviderError {
  return new UnsupportedProviderError("opencode", setting, fix);
}

function isOnThisMachine(url: string): boolean {
  return URL.canParse(url) && /^(?:localhost|127(?:\.\d+){3}|\[::1\])$/.test(new URL(url).hostname);
}

export function isOnOwnNetwork(url: string): boolean {
  const host = URL.canParse(url) ? bare(new URL(url).hostname) : "";
  return isIP(host) ? isPrivateAddress(host) : /^[^.]+$|\.local$/.test(host);
}
