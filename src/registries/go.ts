import { dirname, join } from "node:path";
import { getXdgFolder } from "../host/home.js";
import type { Environment } from "../lib/environment.js";
import { escapeRegExp } from "../lib/text.js";
import { NO_NEEDS } from "../sandbox/rules/needs.js";
import { withNetrc } from "./netrc.js";
import { parseRegistry, readSettings, type SourceReader, withoutLogins } from "./registry.js";

/** Listed so that its requests go through the broker, since it redirects large modules to a storage host. */
const PUBLIC = "https://proxy.golang.org";
const VARIABLES = ["GOPROXY", "GOPRIVATE", "GONOPROXY", "GOSUMDB", "GONOSUMDB"];

/** Reads Go's variables, and those that `go env -w` has stored. */
export const readGoSources: SourceReader = async (env) => {
  const stored = await readSettings(env.GOENV || join(dirname(getXdgFolder("CONFIG", env)), "go/env"));
  const values = VARIABLES.flatMap((name): [string, string][] => {
    const value = env[name] || new RegExp(`^${name}=(.+)`, "m").exec(stored)?.[1];
    return value ? [[name, value]] : [];
  });
  const proxies = new Map(values).get("GOPROXY")?.split(/[,|]/) ?? [PUBLIC];
  return {
    registries: await withNetrc(proxies.flatMap(parseRegistry), env),
    env: Object.fromEntries(values.map(([name, value]) => [name, value.replace(/[^,|]+/g, withoutLogins)])),
  };
};

/** Gives a test for the modules that this host fetches without a proxy. A pattern matches the start of a path. */
export async function readPrivateModules(env: Environment): Promise<(module: string) => boolean> {
  const { GONOPROXY, GOPRIVATE } = (await readGoSources(env, NO_NEEDS)).env ?? {};
  const patterns = (GONOPROXY ?? GOPRIVATE ?? "")
    .split(",")
    .filter(Boolean)
    .map((glob) => glob.replace(/\/$/, "").split("*").map(escapeRegExp).join("[^/]*"))
    .map((prefix) => new RegExp(`^${prefix}(?:/|$)`));
  return (module) => patterns.some((pattern) => pattern.test(module));
}
