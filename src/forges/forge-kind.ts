import type { Fetch } from "../host/company-fetch.js";
import type { Environment } from "../lib/environment.js";
import { InputError } from "../lib/errors.js";
import type { Forge } from "./forge.js";
import type { ForgeRef } from "./rules/ref.js";

/** One kind of forge: how to recognise its repositories, find a token for them and connect. */
export interface ForgeKind {
  label: string;
  /** Every environment variable that the methods below read. A command passes them on to the worker. */
  variables: readonly string[];
  /** A sentence that says how to point story-develop at a self-hosted server. */
  siteHelp: string;
  /** Completes the sentence "Set …". */
  tokenHelp: string;
  /** The servers that are recognised without configuration. The one from `findSite` takes precedence. */
  publicSites: readonly Site[];
  /** Returns the server that the environment points to. */
  findSite(env: Environment): Site | undefined;
  findToken(ref: ForgeRef, env: Environment): Promise<string | undefined>;
  /** It imports the forge's client library, so that commands which use no forge do not load it. */
  connect(ref: ForgeRef, token: string, fetch: Fetch): Promise<Forge>;
}

/** A server, and the host names that the remotes of its repositories use. */
export interface Site {
  apiUrl: string;
  hostnames: string[];
}

/** Parses the value of a variable that names a server. */
export function parseSiteUrl(variable: string, value: string): URL {
  if (/^https?:\/\//i.test(value.trim()) && URL.canParse(value)) return new URL(value);
  throw new InputError(`${variable} is "${value}". Set it to an http:// or https:// address.`);
}

/** Returns the host name of a server's website, given the address of its API. */
export function getSiteHostname(apiUrl: string): string {
  return new URL(apiUrl).hostname.replace(/^api\./, "");
}
