import type { Environment } from "../../lib/environment.js";

/** A server's address, whether or not it was given with its API's path. */
export function toGiteaSite(address: string): string {
  return address.replace(/(?:\/api\/v1)?\/*$/, "");
}

/** GITEA_TOKEN belongs to the server that GITEA_URL names, and is shown to no other. */
export function isTokensServer(apiUrl: string, { GITEA_URL: own = "" }: Environment): boolean {
  return URL.canParse(own) && new URL(own).host === new URL(apiUrl).host;
}
