import { join } from "node:path";
import { parse, stringify } from "yaml";
import { z } from "zod";
import { getUserHome } from "../host/home.js";
import type { Environment } from "../lib/environment.js";
import { parseRegistry, readParsed } from "./registry.js";

/** A line of an .npmrc. */
export type Entry = [key: string, value: string];

/** npm's registry, as Yarn names it. */
export const YARN_ALIAS = "https://registry.yarnpkg.com/";

const optional = z.string().nullish();
const source = z.object({ npmRegistryServer: optional, npmAuthToken: optional, npmAuthIdent: optional });
const sources = z.record(z.string(), source).default({});
const schema = source.extend({ npmScopes: sources, npmRegistries: sources, httpsCaFilePath: optional });

/** The registries and logins in the user's .yarnrc.yml, as the equivalent .npmrc entries. */
export async function readYarnEntries(env: Environment, problems: string[] = []): Promise<Entry[]> {
  const path = join(getUserHome(env), ".yarnrc.yml");
  const config = await readParsed([path], (text) => parse(text, { logLevel: "error" }), schema, problems);
  const usual = config.npmRegistryServer ?? YARN_ALIAS;
  const scopes = Object.entries(config.npmScopes);
  const entries = [
    ["registry", config.npmRegistryServer],
    ["cafile", config.httpsCaFilePath],
    ...scopes.map(([name, scope]) => [`@${name}:registry`, scope.npmRegistryServer]),
    ...toLoginEntries(usual, config),
    ...Object.entries(config.npmRegistries).flatMap(([address, login]) => toLoginEntries(address, login)),
    ...scopes.flatMap(([, scope]) => toLoginEntries(scope.npmRegistryServer ?? usual, scope)),
  ];
  return entries.filter((entry): entry is Entry => Boolean(entry[1]));
}

function toLoginEntries(address: string, { npmAuthToken, npmAuthIdent }: z.infer<typeof source>) {
  const prefix = address.replace(/^https?:/, "").replace(/\/*$/, "/");
  return [
    [`${prefix}:_authToken`, npmAuthToken],
    [`${prefix}:_auth`, npmAuthIdent],
  ];
}

/**
 * The sandbox's .yarnrc.yml. Yarn 2 and later do not read .npmrc, and refuse plain HTTP to a host that is not listed.
 */
export function renderYarnrc(mirrors: readonly Entry[]): string {
  const scopes = mirrors.flatMap(([key, npmRegistryServer]) =>
    key.startsWith("@") ? [[key.slice(1, key.indexOf(":")), { npmRegistryServer }]] : [],
  );
  const plain = mirrors.flatMap(([, address]) => parseRegistry(address)).filter(({ url }) => url.startsWith("http:"));
  return stringify({
    npmScopes: Object.fromEntries(scopes),
    unsafeHttpWhitelist: [...new Set(plain.map(({ url }) => new URL(url).hostname))],
  });
}
