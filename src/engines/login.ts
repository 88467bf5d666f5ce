import type { Environment } from "../lib/environment.js";
import { InputError } from "../lib/errors.js";

/** How the broker reaches a CLI's model. None of it enters a sandbox but `variable` and `cliVariables`. */
export interface ModelAccess {
  baseUrl: string;
  /** Where the CLI expects this kind of credential, which decides how it behaves. */
  variable: string;
  /** What else the CLI is told about the account. */
  cliVariables?: Record<string, string>;
  /** Added to each request. */
  headers: Record<string, string>;
  /** The credential first. */
  secrets: string[];
  /** Set for a subscription's login, which the host's CLI may renew at any time. */
  login?: {
    /** In epoch milliseconds. */
    expiresAt: number | null;
  };
}

/** What a vendor says about a login's account. */
export interface Account {
  /** Where its requests go, if the account is bound to a region. */
  route?: Pick<ModelAccess, "baseUrl" | "headers">;
  /** The models that it may use. */
  models?: string[];
  defaultModel?: string;
}

/** Where an agent CLI's credentials come from. */
export interface Login {
  /** Reads them, and sends nothing. A login whose token is stale, but can be renewed, is returned as it is. */
  read(env: Environment): Promise<ModelAccess>;
  /** Throws if the CLI is set up to reach its model in a way that the broker cannot. */
  requireSupported(env: Environment): Promise<void>;
  /** The folder of the host's CLI. */
  folder(env: Environment): string;
  /**
   * Has the host's own CLI replace a stale token. A refresh token can be used only once, and the CLI alone knows how to
   * lock and store its login so that the owner's other sessions go on working.
   */
  renew(stale: ModelAccess, env: Environment): Promise<void>;
  /** Asks the vendor. What it does not answer is left out. */
  account?(access: ModelAccess, env: Environment): Promise<Account>;
}

/** There is neither a key nor a login, as opposed to one that does not work. */
export class NoCredentialsError extends InputError {}

export function unsupportedProvider(tool: string, setting: string, otherwise: string): InputError {
  return new InputError(
    `${tool} is set up with ${setting}, which story-develop does not support yet, and your code would go somewhere else than you chose. ${otherwise}`,
  );
}
