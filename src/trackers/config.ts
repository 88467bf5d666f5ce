import { dirname, resolve } from "node:path";
import { readHostFile } from "../config/host-file.js";
import { getUserHome } from "../host/home.js";
import type { Environment } from "../lib/environment.js";
import { TRACKERS } from "./index.js";
import { parseDispatchConfig, type TrackerConfig } from "./rules/config.js";
import type { ServerOptions } from "./rules/flags.js";
import type { TrackerRef } from "./rules/ref.js";

/** Reads the host config file's tables for trackers and the daemon. Relative paths start from the file's folder. */
export async function readTrackerConfig(
  options: ServerOptions & { config?: string | undefined },
  env: Environment,
): Promise<TrackerConfig> {
  const { path, values } = await readHostFile(options.config, env);
  const { orchestrator, projects, ...rest } = parseDispatchConfig(values, path);
  const resolveFolder = (given: string) =>
    resolve(
      dirname(path),
      given.replace(/^~(?=\/|$)/, () => getUserHome(env)),
    );
  const config: TrackerConfig = {
    ...rest,
    path,
    orchestrator: { ...orchestrator, work_dir: orchestrator.work_dir && resolveFolder(orchestrator.work_dir) },
    projects: Object.fromEntries(
      Object.entries(projects).map(([slug, each]) => [slug, { ...each, repo: resolveFolder(each.repo) }]),
    ),
    servers: {},
  };
  for (const [kind, { server }] of Object.entries(TRACKERS)) {
    const address = await server?.findAddress(config, options, env);
    if (address) config.servers[kind as TrackerRef["kind"]] = address;
  }
  return config;
}
