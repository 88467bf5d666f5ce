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
  max_concurrent_runs: cap.describe(
    "How many runs may be working, or waiting for a usage limit, at once. In [orchestrator] it counts the whole host and defaults to 2. A project has no such cap by default.",
  ),
  max_open_delivered_prs: cap.describe(
    "How many open PRs and working runs a project may have together. The default is 1, because stories that overlap cause conflicts.",
  ),
  max_open_delivered_prs_total: cap.describe(
    "Like max_open_delivered_prs, but it also counts the PRs whose watcher is waiting for a person. The default is 3.",
  ),
  max_stopped_runs: cap.describe(
    "How many of a project's runs may be waiting for a decision, so that a broken base does not fail the whole backlog. The default is 10.",
  ),
});

const orchestrator = capsSchema
  .extend({
    lithos_url: text
      .optional()
      .describe(
        "The address of the Lithos server. --lithos-url and LITHOS_URL override it. Without an address, Lithos is never called.",
      ),
    agent_id: text
      .optional()
      .describe(
        "The name that this host uses in Lithos, by default story-develop-<host>. Two hosts with the same name can both claim one task.",
      ),
    work_dir: text
      .optional()
      .describe("The folder for the directories of the daemon's stories, instead of the state directory."),
    log_level: choice(["debug", "info", "warning", "warn", "error"])
      .default("info")
      .describe("How much the daemon logs."),
    max_concurrency: cap.describe("lithos-loom's name for max_concurrent_runs."),
  })
  .prefault({});

const project = capsSchema.extend({
  repo: text.describe("The path of the checkout. A relative path starts from the folder of this file."),
  issues: yesNo
    .optional()
    .describe(
      "Whether the daemon develops this project's labelled issues. By default it does, unless Lithos or lab_agent is configured.",
    ),
  lab_agent: text.optional().describe("The daemon's agent name in the lab loop of the checkout's origin."),
});

const route = table({
  name: text.describe("The route's name, which is also the aspect of the claim in Lithos."),
  command: text
    .optional()
    .describe(
      "A lithos-loom command line. It is never run, but its flags become the route's settings and override the daemon's own flags. A route whose command names another plugin is ignored.",
    ),
  match: table({
    tags: listOf(text)
      .refine((tags) => tags.length > 0, { error: "a list of one tag or more" })
      .describe("The tags that a task must all have, or the labels that an issue must all have."),
  }),
});

/** Turns mostly wait on a model. Checks and setups use the host's cores, and one story's checks all run at once. */
const worker = table({
  max_turns: count(1, 1000).default(16).describe("How many agent turns may run at once."),
  max_checks: count(1, 1000)
    .default(8)
    .describe(
      "How many checks may run at once. Each has its own copy of the repository on disk, and the proof check can have two.",
    ),
  max_setups: count(1, 1000).default(4).describe("How many runs may be in preparation at once."),
  keep_finished_hours: atMost(24 * 3650)
    .default(24)
    .describe("How many hours a finished run keeps its work tree."),
  keep_caches_days: atMost(3650).default(14).describe("How many days unused dependencies and tools are kept."),
  metrics: matching(/^(?:[\w.-]+|\[[\da-f:]+\]):\d{1,5}$/i, "an address and a port, such as 127.0.0.1:9464")
    .optional()
    .describe("An address, such as 127.0.0.1:9464, at which the worker serves /metrics without a login."),
});
export type WorkerConfig = z.infer<typeof worker>;

const notifications = table({
  on_needs_human: text
    .optional()
    .describe("A shell command to run when something needs you. It gets one line of JSON on stdin."),
  desktop_toast: yesNo.default(true).describe("Whether to show a desktop notification when something needs you."),
});

/** `npm run docs` finds this schema by its id, and writes the manual's page from the descriptions. */
const configSchema = z
  .object({
    orchestrator: orchestrator.describe("Settings for the daemon and for Lithos. A cap of 0 means no cap."),
    worker: worker
      .prefault({})
      .describe(
        "Settings for the worker. They are read when a worker starts, so run `story-develop stop` to apply a change to the embedded one.",
      ),
    projects: z
      .record(z.string(), project, { error: "a table for each project" })
      .default({})
      .describe("One table for each project that the daemon serves. A cap here overrides the one in [orchestrator]."),
    routes: z
      .array(route, { error: "a list of [[routes]] tables" })
      .default([])
      .describe(
        "Routes choose which tasks and issues the daemon develops, and the first route that matches takes the story. Without any, there is one route named story-develop, for the tag trigger:story-develop.",
      ),
    notifications: notifications.prefault({}).describe("How you are told that something needs you."),
  })
  .meta({ id: "host-config" });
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
