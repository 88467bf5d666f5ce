import { Mutex } from "async-mutex";
import { z } from "zod";
import type { Environment } from "../../lib/environment.js";
import { InputError } from "../../lib/errors.js";
import { fetchAwsCredential } from "./aws.js";
import { askCloudLibrary, runShellCommand } from "./command.js";
import type { Credential, Signing } from "./signing.js";

/** A credential that expires sooner than this is replaced before it is used. */
const REPLACE_BEFORE_MS = 30_000;

const googleTokenSchema = z.object({ headers: z.record(z.string(), z.string()), expiresAt: z.number().nullish() });

/** Keeps a short-lived credential, and fetches another when it expires or is refused. */
export class CredentialCache {
  private current: Credential | undefined;
  /** The refresh command may open a browser, so it is not run again for a credential that it has left as it was. */
  private refreshedSecrets: string | undefined;
  private readonly fetching = new Mutex();

  constructor(
    private readonly signing: Signing,
    private readonly env: Environment,
  ) {}

  /** Throws an `InputError` if there is none to be had. */
  get(refused?: Credential): Promise<Credential> {
    return this.fetching.runExclusive(async () => {
      if (!this.current || this.current === refused || this.current.expiresAt - Date.now() < REPLACE_BEFORE_MS)
        this.current = await this.fetch(refused);
      return this.current;
    });
  }

  /** The user's refresh command is run if there is no credential, or none but the one that was refused. */
  private async fetch(refused: Credential | undefined): Promise<Credential> {
    const { signing } = this;
    const env = { ...signing.env, ...this.env };
    if (signing.kind === "helper" || !signing.refreshCommand) return fetchCredential(signing, env);
    const found = await fetchCredential(signing, env).catch(() => undefined);
    const secrets = found?.secrets.join();
    if (found && (secrets !== refused?.secrets.join() || secrets === this.refreshedSecrets)) return found;
    this.refreshedSecrets = secrets;
    await runShellCommand("The command that refreshes the credentials", signing.refreshCommand, env);
    return fetchCredential(signing, env);
  }
}

async function fetchCredential(signing: Signing, env: Environment): Promise<Credential> {
  switch (signing.kind) {
    case "aws":
      return fetchAwsCredential(signing, env);
    case "google": {
      const printed = await askCloudLibrary("google", env);
      const { headers, expiresAt } = googleTokenSchema.parse(JSON.parse(printed));
      const token = headers.authorization?.replace(/^Bearer /, "");
      return { expiresAt: expiresAt ?? Infinity, secrets: token ? [token] : [], sign: async () => headers };
    }
    case "helper": {
      const key = await runShellCommand("apiKeyHelper", signing.command, env);
      if (!/^[!-~]+$/.test(key)) throw new InputError("apiKeyHelper must print the key and nothing else.");
      // claude sends it both ways, because gateways differ.
      const headers = { "x-api-key": key, authorization: `Bearer ${key}` };
      return { expiresAt: Date.now() + signing.lifeMs + REPLACE_BEFORE_MS, secrets: [key], sign: async () => headers };
    }
  }
}
