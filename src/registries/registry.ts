import { readFile } from "node:fs/promises";
import type { z } from "zod";
import { decodeIfText } from "../host/decode-text.js";
import type { Environment } from "../lib/environment.js";
import { percentDecoded } from "../lib/secrets.js";
import type { Needs } from "../sandbox/rules/needs.js";

/** An address that packages come from. */
export interface Registry {
  /** It ends in a slash, and has no login in it. */
  url: string;
  /** The header for requests whose address starts with it. */
  authorization?: string | undefined;
}

/** These serve their own files, so with no token to add their traffic needs no broker. */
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
  /** Files of authorities that its package manager is told to trust. */
  caFiles?: string[];
  /** What the operator should know about how it is configured. */
  problems?: string[];
}

export type SourceReader = (env: Environment, needs: Needs) => Promise<Sources>;

/** For a tool that will not ask a registry without a token. The broker replaces it. */
export const STAND_IN = "added-outside-the-sandbox";

export function basic(user: string, password: string): string {
  return `Basic ${Buffer.from(`${user}:${password}`).toString("base64")}`;
}

/** The registry at an address, with any login moved out of it. None for what is not an http(s) address. */
export function registryAt(address: string): Registry[] {
  if (!/^https?:\/\//i.test(address) || !URL.canParse(address)) return [];
  const { origin, pathname, username, password } = new URL(address);
  const authorization = username || password ? basic(percentDecoded(username), percentDecoded(password)) : undefined;
  return [{ url: origin + pathname.replace(/\/*$/, "/"), authorization }];
}

/** Addresses, or a list of them, as a sandbox may see them. */
export function withoutLogins(text: string): string {
  return text.replace(/(?<=:\/\/)[^\s/]*@/g, "");
}

/** A header's credential, and for a login its parts. A token is often given as the user. */
export function listRegistrySecrets({ authorization }: Registry): string[] {
  if (!authorization) return [];
  const value = authorization.replace(/^(?:Basic|Bearer|token) /i, "");
  if (!authorization.startsWith("Basic ")) return [value];
  const [user = "", ...rest] = Buffer.from(value, "base64").toString().split(":");
  const password = rest.join(":") || user;
  return [value, password, Buffer.from(password).toString("base64")];
}

/** A tool's own settings. One that is missing or unreadable says nothing. */
export async function readSettings(path: string): Promise<string> {
  return (await readFile(path).then(decodeIfText, () => "")) ?? "";
}

/** The first of these files that has any text. One that is not valid reads as empty, and is added to `problems`. */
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
      // The parser's message quotes the file.
      problems.push(`${path} is not valid, so its registries are not used.`);
      break;
    }
  }
  return schema.parse({});
}
