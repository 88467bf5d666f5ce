import { readFile } from "node:fs/promises";
import type { z } from "zod";
import { decodeIfText } from "../host/decode-text.js";
import type { Environment } from "../lib/environment.js";
import { decodePercent } from "../lib/secrets.js";
import type { Needs } from "../sandbox/rules/needs.js";

/** A package registry. */
export interface Registry {
  /** Ends in a slash, and has no user name or password. */
  url: string;
  /** The Authorization header for requests whose URL starts with `url`. */
  authorization?: string | undefined;
}

/** These registries do not redirect to other hosts, so they need the broker only to add a token. */
const SELF_CONTAINED = /^https:\/\/registry\.(?:npmjs\.org|yarnpkg\.com)\//;

/** Whether its requests go through the broker, which adds its token and follows its redirects. */
export function isBrokered({ url, authorization }: Registry): boolean {
  return Boolean(authorization) || !SELF_CONTAINED.test(url);
}

/** Where a host gets one ecosystem's packages. Only `env` and `homeFiles` enter a sandbox, and they hold no secret. */
export interface Sources {
  registries: Registry[];
  env?: Record<string, string>;
  homeFiles?: Record<string, string>;
  /** Files of certificate authorities that its package manager is configured to trust. */
  caFiles?: string[];
  /** Problems with its configuration, to tell the operator. */
  problems?: string[];
}

export type SourceReader = (env: Environment, needs: Needs) => Promise<Sources>;

/** A placeholder token, for a tool that refuses to call a registry without one. The broker replaces it. */
export const PLACEHOLDER_TOKEN = "added-outside-the-sandbox";

export function buildBasicAuth(user: string, password: string): string {
  return `Basic ${Buffer.from(`${user}:${password}`).toString("base64")}`;
}

/** The registry at a URL, with any user name and password moved to its header. Empty if the URL is not http(s). */
export function parseRegistry(address: string): Registry[] {
  if (!/^https?:\/\//i.test(address) || !URL.canParse(address)) return [];
  const { origin, pathname, username, password } = new URL(address);
  const authorization =
    username || password ? buildBasicAuth(decodePercent(username), decodePercent(password)) : undefined;
  return [{ url: origin + pathname.replace(/\/*$/, "/"), authorization }];
}

/** Removes the user name and password from each URL in a text, so that a sandbox may see it. */
export function withoutLogins(text: string): string {
  return text.replace(/(?<=:\/\/)[^\s/]*@/g, "");
}

/** A registry's secrets: its header's value and, for Basic, the password, or else the user name, often a token. */
export function listRegistrySecrets({ authorization }: Registry): string[] {
  if (!authorization) return [];
  const value = authorization.replace(/^(?:Basic|Bearer|token) /i, "");
  if (!authorization.startsWith("Basic ")) return [value];
  const [user = "", ...rest] = Buffer.from(value, "base64").toString().split(":");
  const password = rest.join(":") || user;
  return [value, password, Buffer.from(password).toString("base64")];
}

/** Reads a tool's config file. A missing or unreadable one reads as empty. */
export async function readSettings(path: string): Promise<string> {
  return (await readFile(path).then(decodeIfText, () => "")) ?? "";
}

/** Parses the first of these files that is not empty. An invalid one reads as empty, and is added to `problems`. */
export async function readParsed<T>(
  paths: readonly string[],
  parse: (text: string) => unknown,
  schema: z.ZodType<T>,
  problems: string[],
): Promise<T> {
  for (const path of paths) {
    const text = await readSettings(path);
    if (!text) continue;
    try {
      return schema.parse(parse(text) ?? {});
    } catch {
      // The parser's message is not shown, because it quotes the file, which may hold a token.
      problems.push(`${path} is not valid, so its registries are not used.`);
      break;
    }
  }
  return schema.parse({});
}
