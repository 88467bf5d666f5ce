import { execa } from "execa";
import { type Environment, runEnvironment } from "../lib/environment.js";
import { getErrorMessage, InputError, UnreachableError } from "../lib/errors.js";
import { canonical } from "./detect.js";
import { type Forge, type ForgeFactory, getHttpStatus } from "./forge.js";
import { gitea } from "./gitea/index.js";
import { isTokensServer } from "./gitea/site.js";
import { github } from "./github/index.js";
import { ForgeHttp, rateLimitWait } from "./http.js";
import type { ForgeRef } from "./rules/ref.js";

interface ForgeKind {
  label: string;
  create: ForgeFactory;
  token(ref: ForgeRef, env: Environment): Promise<string | undefined>;
  /** Completes "Set …". */
  tokenHelp: string;
}

const FORGES: Record<ForgeRef["kind"], ForgeKind> = {
  github: {
    label: "GitHub",
    create: github,
    token: async (ref, env) => env.GITHUB_TOKEN?.trim() || env.GH_TOKEN?.trim() || ghToken(ref, env),
    tokenHelp: 'GITHUB_TOKEN (or run "gh auth login") to a token that may write contents and pull requests',
  },
  gitea: {
    label: "Gitea",
    create: gitea,
    token: async (ref, env) => (isTokensServer(ref.apiUrl, env) ? env.GITEA_TOKEN?.trim() : undefined),
    tokenHelp: "GITEA_URL, and GITEA_TOKEN to a token with the scopes write:repository and write:issue",
  },
};

function getSite(ref: ForgeRef): string {
  return new URL(ref.apiUrl).hostname.replace(/^api\./, "");
}

async function ghToken(ref: ForgeRef, env: Environment): Promise<string | undefined> {
  const options = { env: runEnvironment(env), extendEnv: false, reject: false, timeout: 10_000 };
  const { failed, stdout } = await execa("gh", ["auth", "token", "--hostname", getSite(ref)], options);
  return failed ? undefined : stdout.trim();
}

export interface ForgeAccess {
  forge: Forge;
  token: string;
  /** Whether git may show the token to this host. */
  serves(hostname: string): boolean;
}

/** Undefined without a token. */
export async function openForge(
  ref: ForgeRef,
  env: Environment,
  http = new ForgeHttp(),
): Promise<ForgeAccess | undefined> {
  const kind = FORGES[ref.kind];
  const token = await kind.token(ref, env);
  if (!token) return undefined;
  const hosts = [canonical(getSite(ref))];
  return {
    forge: kind.create(ref, token, http.for(env, token)),
    token,
    serves: (hostname) => hosts.includes(canonical(hostname)),
  };
}

export function missingToken(ref: ForgeRef, otherwise = "; or pass --no-pr for a local branch"): InputError {
  const { label, tokenHelp } = FORGES[ref.kind];
  return new InputError(`origin is on ${label} and there is no token for it. Set ${tokenHelp}${otherwise}.`);
}

/** Throws an `InputError` unless the forge answers and would take a PR from this token. */
export async function checkForge(ref: ForgeRef, forge: Forge): Promise<void> {
  const { label, tokenHelp } = FORGES[ref.kind];
  const obstacle = await forge.obstacle().catch((error: unknown) => {
    if (rateLimitWait(error) !== undefined) throw error;
    const status = getHttpStatus(error);
    if (status === undefined || status >= 500)
      throw new UnreachableError(
        `${label} does not answer at ${ref.apiUrl}: ${getErrorMessage(error)}. Check the address, or pass --no-pr.`,
      );
    return status === 404
      ? "the repository does not exist, or the token cannot see it"
      : `the token was refused (${getErrorMessage(error)})`;
  });
  if (obstacle)
    throw new InputError(
      `Cannot open a PR on ${ref.owner}/${ref.repo}: ${obstacle}. Set ${tokenHelp}; or pass --no-pr.`,
    );
}
