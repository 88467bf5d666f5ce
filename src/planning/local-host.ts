import { mkdir, mkdtemp } from "node:fs/promises";
import { join } from "node:path";
import { getXdgFolder, Home } from "../host/home.js";
import { removeTree } from "../host/trees.js";
import type { Environment } from "../lib/environment.js";
import { Host } from "../run/context.js";

/**
 * Calls `use` with a host that works in this process, with no Temporal. Its state directory is temporary, and only the
 * tools that it installs are kept. It installs its own dependencies, because a worker may be using the shared ones.
 */
export async function withLocalHost<T>(
  env: Environment,
  signal: AbortSignal | undefined,
  use: (host: Host) => Promise<T>,
): Promise<T> {
  const cache = getXdgFolder("CACHE", env);
  await mkdir(cache, { recursive: true });
  const home = new Home(await mkdtemp(join(cache, "dry-run-")), Home.of(env).toolchains);
  const credentials = {
    areLeftByCommands: false,
    readEnvironment: async () => env,
    copy: async () => {},
    forget: async () => {},
  };
  try {
    return await use(new Host(home, credentials, { signal: signal ?? new AbortController().signal }));
  } finally {
    await removeTree(home.path);
  }
}
