import { dirname, join } from "node:path";
import { xdgFolder } from "../host/home.js";
import type { Environment } from "../lib/environment.js";
import { NO_NEEDS } from "../sandbox/rules/needs.js";
import { withNetrc } from "./netrc.js";
import { readSettings, registryAt, type SourceReader, withoutLogins } from "./registry.js";

/** It is named so that its requests are brokered: it redirects large modules to a storage host. */
const PUBLIC = "https://proxy.golang.org";
const VARIABLES = ["GOPROXY", "GOPRIVATE", "GONOPROXY", "GOSUMDB", "GONOSUMDB"];

/** The variables, and what `go env -w` has stored. */
export const goSources: SourceReader = async (env) => {
  const stored = await readSettings(env.GOENV || join(dirname(xdgFolder("CONFIG", env)), "go/env"));
  const values = VARIABLES.flatMap((name): [string, string][] => {
    const value = env[name] || new RegExp(`^${name}=(.+)`, "m").exec(stored)?.[1];
    return value ? [[name, value]] : [];
  });
  const proxies = new Map(values).get("GOPROXY")?.split(/[,|]/) ?? [PUBLIC];
  return {
    registries: await withNetrc(proxies.flatMap(registryAt), env),
    env: Object.fromEntries(values.map(([name, value]) => [name, value.replace(/[^,|]+/g, withoutLogins)])),
  };
};

/** Tells the modules that this host keeps away from proxies. A pattern matches the start of a module's path. */
export async function readPrivateModules(env: Environment): Promise<(module: string) => boolean> {
  const { GONOPROXY, GOPRIVATE } = (await goSources(env, NO_NEEDS)).env ?? {};
  const patterns = (GONOPROXY ?? GOPRIVATE ?? "")
    .split(",")
    .filter(Boolean)
    .map(
      (glob) =>
        new RegExp(
          `^${glob
            .replace(/\/$/, "")
            .replace(/[^\w*/]/g, "\\$&")
            .replaceAll("*", "[^/]*")}(?:/|$)`,
        ),
    );
  return (module) => patterns.some((pattern) => pattern.test(module));
}
