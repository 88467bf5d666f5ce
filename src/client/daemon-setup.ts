import { basename } from "node:path";
import { readHostConfig } from "../config/host-file.js";
import type { Layer } from "../config/rules/layer.js";
import { resolveSettings } from "../config/rules/resolve.js";
import type { Settings } from "../config/rules/table.js";
import { readModelAccess } from "../engines/access.js";
import { TOOLS } from "../engines/rules/agents.js";
import type { Environment } from "../lib/environment.js";
import { getErrorMessage, InputError, UnreachableError } from "../lib/errors.js";
import { readTrackerConfig } from "../trackers/config.js";
import { describeMissingServers } from "../trackers/index.js";
import { checkQueue } from "../trackers/lab/offers.js";
import { openCheckoutQueue } from "../trackers/lab/open.js";
import { LAB_ROUTE } from "../trackers/lab/rules/assignment.js";
import { parseAgentName } from "../trackers/lab/rules/labels.js";
import { hasTaskServer, isOurRoute, type TrackerConfig } from "../trackers/rules/config.js";
import type { ServerOptions } from "../trackers/rules/flags.js";
import { findRepoRoot } from "../trackers/source.js";
import { buildFlagsLayer, listNamedVariables, withEarlierFlags } from "./request.js";

export interface DaemonOptions extends ServerOptions {
  env: Environment;
  config?: string | undefined;
  /** Has it be this lab agent for the checkout `repo`, in place of serving the host's projects. */
  agent?: string | undefined;
  repo?: string | undefined;
  /** The daemon's own flags, and those in a route's command, which outrank them. */
  readRouteSettings(route: TrackerConfig["routes"][number]): Promise<[Partial<Settings>, Partial<Settings>]>;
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
export async function readDaemonSetup({
  env,
  readRouteSettings,
  agent,
  repo,
  ...where
}: DaemonOptions): Promise<DaemonSetup> {
  const [config, host] = [await readTrackerConfig(where, env), await readHostConfig(where.config, env)];
  if (repo !== undefined || agent !== undefined) {
    const checkout = await findRepoRoot(repo, env);
    Object.assign(config, {
      servers: {},
      projects: { [basename(checkout)]: { repo: checkout, lab_agent: agent ?? env.LAB_AGENT } },
    });
  }
  const { path, projects } = config;
  const routes = config.routes.filter(isOurRoute);
  if (Object.keys(projects).length === 0)
    throw new InputError(`${path} has no project. Add a table such as [projects.app], with repo = "~/code/app".`);
  if (routes.length === 0)
    throw new InputError(`No route in ${path} runs story-develop. Add one with no command, or remove them all.`);
  if (
    !hasTaskServer(config) &&
    Object.values(projects).every(({ issues, lab_agent }) => issues === false && !lab_agent)
  )
    throw new InputError(
      `There is nothing to watch: every project's issues are turned off. ${describeMissingServers(config)}`,
    );
  const unusable = await checkProjects(config, env);

  const layers = new Map<string, Layer[]>();
  for (const route of [...routes, { name: LAB_ROUTE, match: { tags: [] } }]) {
    if (layers.has(route.name)) throw new InputError(`${path} has two routes named "${route.name}".`);
    const [own, routed] = await readRouteSettings(route);
    const flags = { ...buildFlagsLayer(routed), source: `the flags of the route "${route.name}"` };
    const merged = withEarlierFlags({ layers: [flags, host] }, { layers: [buildFlagsLayer(own)] }).layers;
    resolveSettings(merged);
    layers.set(route.name, merged);
  }
  const { settings, notices } = resolveSettings([host]);
  const { pollSeconds } = settings;
  const foreignRoutes = config.routes.flatMap((route) => (isOurRoute(route) ? [] : route.name));
  return {
    config: { ...config, routes },
    layers,
    pollMs: Math.ceil(pollSeconds * 1000),
    passEnv: listNamedVariables(settings),
    foreignRoutes,
    notices: [...notices, ...unusable],
  };
}

/** Gives a notice for each project that cannot be served now, and is looked at again at each poll. Throws if none can. */
async function checkProjects({ path, projects }: TrackerConfig, env: Environment): Promise<string[]> {
  const problems: string[] = [];
  for (const [slug, project] of Object.entries(projects)) {
    if (project.lab_agent !== undefined) project.lab_agent = parseAgentName(project.lab_agent);
    try {
      project.repo = await findRepoRoot(project.repo, env).catch((error: unknown) => {
        throw new InputError(
          `projects.${slug}.repo in ${path}: ${getErrorMessage(error).replace(/ Pass --repo.*/, "")}`,
        );
      });
      if (project.lab_agent) await checkLabQueue(project.lab_agent, project.repo, env);
    } catch (error) {
      problems.push(getErrorMessage(error));
    }
  }
  if (problems.length === Object.keys(projects).length) throw new InputError(problems.join("\n"));
  if (Object.values(projects).some(({ lab_agent }) => lab_agent)) {
    // With no key it would claim each issue, and fail it until it was blocked.
    const access = await Promise.allSettled(TOOLS.map((tool) => readModelAccess(tool, env)));
    if (access.every((each) => each.status === "rejected")) throw access[0]?.reason;
  }
  return problems.map((problem) => `${problem} The other projects are served, and this one once that is put right.`);
}

/** A server that is down is waited for, and anything else that is wrong with the queue is said now. */
async function checkLabQueue(agent: string, repo: string, env: Environment): Promise<void> {
  const queue = await openCheckoutQueue(repo, env);
  await queue.repo
    .explaining(() => checkQueue(queue, agent))
    .catch((error: unknown) => {
      if (!(error instanceof UnreachableError)) throw error;
    });
}
