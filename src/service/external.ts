import { type ClientConnectConfig, loadClientConnectConfig } from "@temporalio/envconfig";
import type { Environment } from "../lib/environment.js";
import { getErrorMessage, InputError } from "../lib/errors.js";

export interface ExternalTemporal {
  connection: ClientConnectConfig["connectionOptions"] & { address: string };
  namespace: string;
}

/** Returns the server that TEMPORAL_ADDRESS or a Temporal profile names, or undefined to use the embedded one. */
export function findExternalTemporal(env: Environment): ExternalTemporal | undefined {
  try {
    const variables = Object.entries(env).filter((entry): entry is [string, string] => Boolean(entry[1]));
    const overrideEnvVars = Object.fromEntries(variables);
    const { connectionOptions, namespace = "default" } = loadClientConnectConfig({ overrideEnvVars });
    const { address } = connectionOptions;
    return address ? { connection: { ...connectionOptions, address }, namespace } : undefined;
  } catch (error) {
    throw new InputError(`The Temporal configuration cannot be read: ${getErrorMessage(error)}`);
  }
}

/** A server does not report where its Web UI is. One on the usual local port is assumed to be the Compose stack's. */
export function findExternalWebUi({ connection }: ExternalTemporal, env: Environment): string | undefined {
  const usual = /^(?:localhost|127\.0\.0\.1)(?::7233)?$/.test(connection.address) ? "http://127.0.0.1:8233" : undefined;
  return env.STORY_DEVELOP_WEB_UI?.replace(/\/$/, "") || usual;
}
