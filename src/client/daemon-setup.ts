import { readHostConfig, readTrackerConfig, type TrackerConfig } from "../adapters/host/config.js";
import { isOurRoute } from "../domain/dispatch/config.js";
import type { Environment } from "../domain/environment.js";
import { InputError, messageOf } from "../domain/errors.js";
import { type Layer, resolveSettings } from "../domain/settings/resolve.js";
import type { Settings } from "../domain/settings/table.js";
import { flagsLayer, withEarlierFlags } from "./request.js";
import { repoAt } from "./source.js";

export interface DaemonOptions {
  env: Environment;
  config?: string | undefined;
  lithosUrl?: string | undefined;
  /** The daemon's own flags, and those in a route's command, which outrank them. */
  settingsOf(route: TrackerConfig["routes"][number]): Promise<[Partial<Settings>, Partial<Settings>]>;
}

export interface DaemonSetup {
  config: TrackerConfig;
  layers: Map<string, Layer[]>;
  pollMs: number;
  passEnv: string[];
  foreignRoutes: string[];
  notices: string[];
}

/** Reads and checks all that a daemon is configured with, before it starts anything. */
export async function readDaemonSetup({ env, settingsOf, ...where }: DaemonOptions): Promise<DaemonSetup> {
  const [config, host] = [await readTrackerConfig(where, env), await readHostConfig(where.config, env)];
  const { path, projects, lithos } = config;
  const routes = config.routes.filter(isOurRoute);
  if (Object.keys(projects).length === 0)
    throw new InputError(`${path} has no project. Add a table such as [projects.app], with repo = "~/code/app".`);
  if (routes.length === 0)
    throw new InputError(`No route in ${path} runs story-develop. Add one with no command, or remove them all.`);
  if (!lithos && Object.values(projects).every(({ issues }) => issues === false))
    throw new InputError(
      `There is nothing to watch: ${path} has no lithos_url, and every project's issues are turned off.`,
    );
  for (const [slug, project] of Object.entries(projects)) {
    project.repo = await repoAt(project.repo, env).catch((error: unknown) => {
      throw new InputError(`projects.${slug}.repo in ${path}: ${messageOf(error).replace(/ Pass --repo.*/, "")}`);
    });
  }

  const layers = new Map<string, Layer[]>();
  for (const route of routes) {
    if (layers.has(route.name)) throw new InputError(`${path} has two routes named "${route.name}".`);
    const [own, routed] = await settingsOf(route);
    const flags = { ...flagsLayer(routed), source: `the flags of the route "${route.name}"` };
    const merged = withEarlierFlags({ layers: [flags, host] }, { layers: [flagsLayer(own)] }).layers;
    resolveSettings(merged);
    layers.set(route.name, merged);
  }
  const { settings, notices } = resolveSettings([host]);
  const { pollSeconds, passEnv } = settings;
  const foreignRoutes = config.routes.flatMap((route) => (isOurRoute(route) ? [] : route.name));
  return {
    config: { ...config, routes },
    layers,
    pollMs: Math.ceil(pollSeconds * 1000),
    passEnv,
    foreignRoutes,
    notices,
  };
}
