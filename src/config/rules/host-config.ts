import { closest, distance } from "fastest-levenshtein";
import { z } from "zod";
import { InputError } from "../../lib/errors.js";
import { isMapping, type Mapping } from "../../lib/mapping.js";
import { parseOrSay } from "./resolve.js";
import { SETTING_ROWS } from "./table.js";
import { atMost, choice, count, listOf, matching, text, yesNo } from "./values.js";

// The host TOML's tables for trackers, the daemon and the worker. Keys that only lithos-loom has are ignored.

const table = <Shape extends z.ZodRawShape>(shape: Shape) => z.object(shape, { error: "a table" });
const cap = count(0, 10_000).optional();
const capsSchema = table({
  max_concurrent_runs: cap,
  max_open_delivered_prs: cap,
  max_open_delivered_prs_total: cap,
  max_stopped_runs: cap,
});

const orchestrator = capsSchema
  .extend({
    lithos_url: text.optional(),
    agent_id: text.optional(),
    work_dir: text.optional(),
    log_level: choice(["debug", "info", "warning", "warn", "error"]).default("info"),
    max_concurrency: cap,
  })
  .prefault({});

const project = capsSchema.extend({
  repo: text,
  /** Whether its forge's issues are watched. By default they are, where there is no Lithos and no lab loop. */
  issues: yesNo.optional(),
  /** Its name in the lab loop of its origin. */
  lab_agent: text.optional(),
});

const route = table({
  name: text,
  command: text.optional(),
  match: table({ tags: listOf(text).refine((tags) => tags.length > 0, { error: "a list of one tag or more" }) }),
});

/** Turns mostly wait on a model. Checks and setups use the host's cores, and one story's checks all run at once. */
const worker = table({
  max_turns: count(1, 1000).default(16),
  max_checks: count(1, 1000).default(8),
  max_setups: count(1, 1000).default(4),
  /** How long a finished run keeps its work tree, and a cache that nothing uses is kept. */
  keep_finished_hours: atMost(24 * 3650).default(24),
  keep_caches_days: atMost(3650).default(14),
  metrics: matching(/^(?:[\w.-]+|\[[\da-f:]+\]):\d{1,5}$/i, "an address and a port, such as 127.0.0.1:9464").optional(),
});
export type WorkerConfig = z.infer<typeof worker>;

const notifications = table({ on_needs_human: text.optional(), desktop_toast: yesNo.default(true) });

const configSchema = z.object({
  orchestrator,
  worker: worker.prefault({}),
  projects: z.record(z.string(), project, { error: "a table for each project" }).default({}),
  routes: z.array(route, { error: "a list of [[routes]] tables" }).default([]),
  notifications: notifications.prefault({}),
});
export type DispatchConfig = z.infer<typeof configSchema>;

const PROJECT_KEYS = new Set(SETTING_ROWS.map(([, row]) => row.project));

/** A mistyped cap would be no cap, and a mistyped address would have the issues watched in place of Lithos. */
function refuseNearMisses(table: unknown, shape: object, prefix: string, source: string): void {
  const known = Object.keys(shape);
  for (const key of Object.keys(isMapping(table) ? table : {})) {
    const meant = closest(key.toLowerCase(), known);
    if (!known.includes(key) && distance(key.toLowerCase(), meant) <= (meant.length > 6 ? 2 : 1))
      throw new InputError(`${prefix}${key} in ${source} is not a setting. Did you mean ${prefix}${meant}?`);
  }
}

export function parseDispatchConfig(values: Mapping, source: string): DispatchConfig {
  refuseNearMisses(values, configSchema.shape, "", source);
  refuseNearMisses(values.orchestrator, orchestrator.unwrap().shape, "orchestrator.", source);
  refuseNearMisses(values.worker, worker.shape, "worker.", source);
  refuseNearMisses(values.notifications, notifications.shape, "notifications.", source);
  for (const [slug, own] of Object.entries(isMapping(values.projects) ? values.projects : {})) {
    refuseNearMisses(own, project.shape, `projects.${slug}.`, source);
    const setting = Object.keys(own ?? {}).find((key) => PROJECT_KEYS.has(key) || PROJECT_KEYS.has(`develop_${key}`));
    if (setting)
      throw new InputError(
        `projects.${slug}.${setting} in ${source} has no effect there. Put it in the project's .story-develop.yml or context doc.`,
      );
  }
  const config = parseOrSay(configSchema, values, [], source);
  if (config.routes.length > 0) return config;
  return { ...config, routes: [{ name: DEFAULT_ROUTE.name, match: { tags: DEFAULT_ROUTE.tags } }] };
}

export function watchesIssues({ issues, lab_agent }: DispatchConfig["projects"][string], hasLithos: boolean): boolean {
  return issues ?? (!hasLithos && !lab_agent);
}

/** A route with no command is ours. One whose command runs another plugin is not. */
export function isOurRoute({ command }: DispatchConfig["routes"][number]): boolean {
  return command === undefined || /story[-_]develop/.test(command);
}

/** The server's address, without the path of either MCP transport. */
export function parseLithosUrl(given: string, source: string): string {
  const url = /^https?:\/\//i.test(given.trim()) && URL.canParse(given.trim()) ? new URL(given.trim()) : undefined;
  if (!url || url.username || url.password)
    throw new InputError(`The Lithos address in ${source} must start with http:// or https://, and hold no login.`);
  return url.origin + url.pathname.replace(/(?:\/(?:mcp|sse))?\/*$/, "");
}

/** What a project may have under way. 0 is no limit. */
export const capsInForceSchema = z.object({
  hostRuns: z.int(),
  runs: z.int(),
  openPrs: z.int(),
  openPrsTotal: z.int(),
  stopped: z.int(),
});
export type Caps = z.infer<typeof capsInForceSchema>;

/** The project-context doc outranks the project's table, and that `[orchestrator]`. */
export function resolveCaps({ orchestrator: host, projects }: DispatchConfig, slug: string, doc: Mapping = {}): Caps {
  const given = Object.fromEntries(Object.entries(doc).filter(([, value]) => value !== null));
  const own = { ...projects[slug], ...parseOrSay(capsSchema, given, [], `the project-context doc of ${slug}`) };
  return {
    hostRuns: host.max_concurrent_runs ?? host.max_concurrency ?? 2,
    runs: own.max_concurrent_runs ?? 0,
    openPrs: own.max_open_delivered_prs ?? host.max_open_delivered_prs ?? 1,
    openPrsTotal: own.max_open_delivered_prs_total ?? host.max_open_delivered_prs_total ?? 3,
    stopped: own.max_stopped_runs ?? host.max_stopped_runs ?? 10,
  };
}

export const DEFAULT_ROUTE = { name: "story-develop", tags: ["trigger:story-develop"] };
