import { join } from "node:path";
import { getUserHome } from "../host/home.js";
import type { Environment } from "../lib/environment.js";
import { buildBasicAuth, type Registry, readSettings } from "./registry.js";

/** Gives each registry that has no login the one that ~/.netrc has for its host. No other entry is used. */
export async function withNetrc(registries: Registry[], env: Environment): Promise<Registry[]> {
  if (registries.every(({ authorization }) => authorization)) return registries;
  const text = await readSettings(env.NETRC || join(getUserHome(env), ".netrc"));
  const entries = text.replace(/^\s*#.*/gm, "").split(/(?:^|\s)(?=machine\s|default\s)/);
  const field = (entry: string, name: string) =>
    new RegExp(`(?:^|\\s)${name}\\s+(?:"([^"]*)"|(\\S+))`).exec(entry)?.slice(1).find(Boolean);
  return registries.map(({ url, authorization }) => {
    const { host, hostname } = new URL(url);
    const entry = entries.find((each) => [host, hostname].includes(field(each, "machine")?.toLowerCase() ?? ""));
    const password = entry && field(entry, "password");
    return { url, authorization: authorization ?? (password && buildBasicAuth(field(entry, "login") ?? "", password)) };
  });
}
