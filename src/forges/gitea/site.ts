import type { Environment } from "../../lib/environment.js";

/** Returns a server's address without the API's path. */
export function toGiteaSite(address: string): string {
  return address.replace(/(?:\/api\/v1)?\/*$/, "");
}

/** Whether GITEA_TOKEN may be sent to this server. It is sent only to the one that GITEA_URL names. */
export function isTokensServer(apiUrl: string, { GITEA_URL: own = "" }: Environment): boolean {
  return URL.canParse(own) && new URL(own).host === new URL(apiUrl).host;
}
