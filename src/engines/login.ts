import type { Environment } from "../lib/environment.js";
import { InputError } from "../lib/errors.js";
import type { Mapping } from "../lib/mapping.js";
import type { ApiName } from "./apis/index.js";
import { TOOLS, type Tool } from "./rules/agents.js";
import type { Signing } from "./signing/signing.js";

/** How the broker reaches a CLI's model. Only `variable`, `cliVariables` and `model` enter a sandbox. */
export interface ModelAccess {
  api: ApiName;
  baseUrl: string;
  /** For an API with a server in each region: the base URL for each start of a path. Any other path is refused. */
  servers?: Record<string, string>;
  /** The variable in which the CLI expects this kind of credential. The CLI behaves differently for each kind. */
  variable: string;
  /** Other variables that tell the CLI about the account. */
  cliVariables?: Record<string, string>;
  /** For a CLI that must be told its model: the model's name, and what the user's configuration says about it. */
  model?: { name: string; settings: Mapping };
  /** The headers that the broker adds to each request. */
  headers: Record<string, string>;
  /** The values to redact. The first is the credential itself. */
  secrets: string[];
  /** Set for a subscription's login, which the host's CLI may renew at any time. `expiresAt` is in epoch milliseconds. */
  login?: { expiresAt: number | null };
  /** A proxy and certificate authorities from the CLI's own settings. They apply to its turns, where the run has none. */
  networkVariables?: Environment;
  /** Set if the credential is not in `headers`, but has to be fetched. */
  signing?: Signing;
  /** The server is the user's own, so a model that runs on it costs nothing. */
  isLocal?: boolean;
}

/** What a vendor reports about a login's account. */
export interface Account {
  /** Where to send requests, if the account is bound to a region. */
  route?: Pick<ModelAccess, "baseUrl" | "headers">;
  /** The models that the account may use. */
  models?: string[];
  defaultModel?: string;
}

/** Where an agent CLI's credentials come from. */
export interface Login {
  /** Lists the environment variables that reaching the model takes. A command passes them on to the worker. */
  listVariables(env: Environment): Promise<string[]>;
  /** Lists the host's files that can hold a credential. They are masked in a sandbox. */
  listSecretFiles(env: Environment): string[];
  /** Lists the stored keys that `read` may not return, for a CLI that has several. */
  listOtherSecrets?(env: Environment): Promise<string[]>;
  /**
   * Reads the credentials for a model without any network request. A stale token that can be renewed is returned
   * unchanged.
   */
  read(env: Environment, model?: string): Promise<ModelAccess>;
  /** Throws if the CLI is configured to reach its model in a way that the broker does not support. */
  requireSupported?(env: Environment): Promise<void>;
  /** For a CLI whose login expires. */
  renewal?: {
    /** Returns the host CLI's folder. */
    getFolder(env: Environment): string;
    /**
     * Makes the host's own CLI replace a stale token. A refresh token can be used only once, and only the CLI knows how
     * to lock and store its login so that the owner's other sessions keep working.
     */
    renew(stale: ModelAccess, env: Environment): Promise<void>;
  };
  /** Asks the vendor about the account. Whatever the vendor does not answer is left out. */
  readAccount?(access: ModelAccess, env: Environment): Promise<Account>;
}

/** There is neither a key nor a login. A credential that exists but does not work is a plain `InputError`. */
export class NoCredentialsError extends InputError {
  /** The message without the advice to switch to another tool. */
  readonly summary: string;

  constructor(tool: Tool, fix: string) {
    const summary = `No credentials for ${tool}. ${fix}`;
    super(`${summary}, or ${suggestOtherTools(tool)}.`);
    this.summary = `${summary}.`;
  }
}

export class UnsupportedProviderError extends InputError {
  constructor(tool: Tool, setting: string, fix: string) {
    super(
      `${tool} is set up with ${setting}, which story-develop does not support yet, and your code would go somewhere else than you chose. ${fix}, or ${suggestOtherTools(tool)}.`,
    );
  }
}

function suggestOtherTools(tool: Tool): string {
  const [first, ...others] = TOOLS.filter((other) => other !== tool);
  return `put every role on another tool with --only-tool ${first} (or ${others.join(" or ")})`;
}
