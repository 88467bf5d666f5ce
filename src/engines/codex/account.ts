import { z } from "zod";
import { createCompanyFetch } from "../../host/company-fetch.js";
import type { Environment } from "../../lib/environment.js";
import type { Account, ModelAccess } from "../login.js";
import { readPinnedVersion } from "../pinned.js";
import { PROGRAM } from "./cli.js";

export const CHATGPT_URL = "https://chatgpt.com/backend-api/codex";
const ACCOUNTS_URL = "https://chatgpt.com/backend-api/wham/accounts/check";
const TIMEOUT_MS = 10_000;

const accountsSchema = z.object({
  accounts: z.array(
    z.object({
      id: z.string(),
      workspace_backend_origin: z.string().nullish(),
      account_routing_override: z.string().nullish(),
    }),
  ),
});
const modelsSchema = z.object({
  models: z.array(z.object({ slug: z.string(), priority: z.number(), visibility: z.string() })).nonempty(),
});

/**
 * Makes the two requests that codex itself makes about a ChatGPT login before a turn. In a sandbox it has no login to
 * make them with.
 */
export async function readAccount(access: ModelAccess, env: Environment): Promise<Account> {
  const version = await readPinnedVersion(PROGRAM);
  async function get<T>(url: string, schema: z.ZodType<T>): Promise<T | undefined> {
    const headers = { ...access.headers, version, originator: "codex_exec" };
    return createCompanyFetch(env)(url, { headers, redirect: "manual", signal: AbortSignal.timeout(TIMEOUT_MS) })
      .then(async (response) => schema.parse(await response.json()))
      .catch(() => undefined);
  }
  const [accounts, listed] = await Promise.all([
    access.baseUrl === CHATGPT_URL ? get(ACCOUNTS_URL, accountsSchema) : undefined,
    get(`${access.baseUrl.replace(/\/+$/, "")}/models?client_version=${version}`, modelsSchema),
  ]);
  const workspace = accounts?.accounts.find(({ id }) => id === access.headers["chatgpt-account-id"]);
  const models = listed?.models.toSorted((a, b) => a.priority - b.priority);
  return {
    route: workspace && toRoute(workspace),
    models: models?.map(({ slug }) => slug),
    defaultModel: models?.find(({ visibility }) => visibility === "list")?.slug,
  };
}

function toRoute(workspace: z.infer<typeof accountsSchema>["accounts"][number]): Account["route"] {
  const { workspace_backend_origin: origin, account_routing_override: region } = workspace;
  return {
    baseUrl: origin?.startsWith("https://") ? new URL(new URL(CHATGPT_URL).pathname, origin).href : CHATGPT_URL,
    headers: region && region !== "NO_CONSTRAINT" ? { "x-openai-account-routing-override": region } : {},
  };
}
