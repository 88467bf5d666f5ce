import { dirname, join } from "node:path";
import { xdgFolder } from "../host/home.js";
import { withNetrc } from "./netrc.js";
import { readSettings, registryAt, type SourceReader, withoutLogins } from "./registry.js";

const VARIABLES = ["GOPROXY", "GOPRIVATE", "GONOPROXY", "GOSUMDB", "GONOSUMDB"];

/** The variables, and what `go env -w` has stored. */
export const goSources: SourceReader = async (env) => {
  const stored = await readSettings(env.GOENV || join(dirname(xdgFolder("CONFIG", env)), "go/env"));
  const values = VARIABLES.flatMap((name): [string, string][] => {
    const value = env[name] || new RegExp(`^${name}=(.+)`, "m").exec(stored)?.[1];
    return value ? [[name, value]] : [];
  });
  const proxies = new Map(values).get("GOPROXY")?.split(/[,|]/) ?? [];
  return {
    registries: await withNetrc(proxies.flatMap(registryAt), env),
    env: Object.fromEntries(values.map(([name, value]) => [name, value.replace(/[^,|]+/g, withoutLogins)])),
  };
};
