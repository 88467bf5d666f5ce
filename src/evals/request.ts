import { resolve } from "node:path";
import type { z } from "zod";
import { readHostConfig } from "../config/host-file.js";
import type { Layer } from "../config/rules/layer.js";
import { parseOrSay, resolveSettings } from "../config/rules/resolve.js";
import { ceiling } from "../config/rules/shapes.js";
import type { Settings } from "../config/rules/table.js";
import { atMost, choice, count } from "../config/rules/values.js";
import { DEFAULT_TOOL, TOOLS, type Tool } from "../engines/rules/agents.js";
import { exists } from "../host/files.js";
import { getPackageFile } from "../host/package.js";
import type { Environment } from "../lib/environment.js";
import { InputError } from "../lib/errors.js";
import type { CaseKind } from "./rules/case.js";
import { EVAL_FORMAT, type EvalKind, type EvalRequest, type Limits } from "./rules/plan.js";

/** The options that both an eval and a rescore take. */
export interface ScoringOptions {
  /** Settings that rank as flags do. */
  settings?: Partial<Settings> | undefined;
  /** The host's config file, instead of the default one. */
  config?: string | undefined;
  casesDir?: string | undefined;
  concurrency?: number | undefined;
  /** The limit for the whole eval. */
  maxCostUsd?: number | undefined;
  bar?: number | undefined;
  maxKnownGoodBlockRate?: number | undefined;
  maxOverSuppression?: number | undefined;
  /** If false, findings are matched to defects by file and keyword. */
  judge?: boolean | undefined;
  judgeTool?: Tool | undefined;
  judgeModel?: string | undefined;
}

export interface EvalOptions extends ScoringOptions {
  /** The folder names of the cases to run. By default, all of them. */
  cases?: string[] | undefined;
  /** A checkout to use instead of the one that each case names. */
  repo?: string | undefined;
  /** How many samples to take of each variant. */
  k?: number | undefined;
  /** The keys have the form `PERSONA.FIELD`. */
  reviewerOverrides?: Record<string, string> | undefined;
  reportDir?: string | undefined;
  /** Gives the agents the lessons of each case's repository. */
  withMemory?: boolean | undefined;
}

export const DEFAULT_LIMITS: Limits = {
  concurrency: 4,
  maxCostUsd: null,
  bar: 0.8,
  maxKnownGoodBlockRate: null,
  maxOverSuppression: 0,
};

/** Validates an option's value. An error names the option by its flag. */
export function parseFlag<T>(flag: string, schema: z.ZodType<T>, value: unknown): T | undefined {
  return value === undefined ? undefined : parseOrSay(schema, value, [flag], "the command line");
}

export function resolveLimits(options: ScoringOptions, defaults = DEFAULT_LIMITS): Limits {
  const given = {
    concurrency: parseFlag("--concurrency", count(1, 64), options.concurrency),
    maxCostUsd: parseFlag("--max-cost-usd", ceiling, options.maxCostUsd),
    bar: parseFlag("--bar", atMost(1), options.bar),
    maxKnownGoodBlockRate: parseFlag(
      "--max-known-good-block-rate",
      atMost(1).nullable(),
      options.maxKnownGoodBlockRate,
    ),
    maxOverSuppression: parseFlag("--max-over-suppression", atMost(1), options.maxOverSuppression),
  };
  return { ...defaults, ...Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined)) };
}

/** Validates the options and fills in their defaults. `flags` is `options.settings` as a layer. */
export async function buildEvalRequest(
  { kind, caseKinds, flags }: { kind: EvalKind; caseKinds: readonly CaseKind[]; flags: Layer },
  options: EvalOptions,
  env: Environment,
): Promise<EvalRequest> {
  const given = options.settings ?? {};
  const layers = [flags, await readHostConfig(options.config, env)];
  const { settings } = resolveSettings(layers);
  if (options.reviewerOverrides) {
    layers.unshift(buildOverridesLayer(settings.reviewerPool, options.reviewerOverrides));
    // Throws if an override is invalid.
    resolveSettings(layers);
  }
  const hasJudge = (kind === "review" || kind === "rescore") && options.judge !== false;
  const tool = parseFlag("--judge-tool", choice(TOOLS), options.judgeTool) ?? settings.onlyTool ?? DEFAULT_TOOL;
  return {
    format: EVAL_FORMAT,
    kind,
    layers,
    only: options.cases ?? [],
    repo: options.repo === undefined ? null : resolve(options.repo),
    sources: await findCaseSources(caseKinds, options.casesDir),
    k: parseFlag("-k", count(1, 1000), options.k) ?? 5,
    reviewers: given.reviewers ? settings.reviewers : null,
    profile: given.profile ? settings.profile : null,
    judge: hasJudge ? { tool, model: options.judgeModel ?? null } : null,
    memory: options.withMemory ?? false,
    limits: resolveLimits({ ...options, maxCostUsd: options.maxCostUsd ?? given.maxCostUsd ?? undefined }),
  };
}

/** Uses the given folder, or else the working folder's own cases if it has any, or else the built-in ones. */
async function findCaseSources(kinds: readonly CaseKind[], given: string | undefined): Promise<EvalRequest["sources"]> {
  if (given !== undefined) return kinds.slice(0, 1).map((kind) => ({ kind, dir: resolve(given) }));
  const own = [];
  for (const kind of kinds) {
    const dir = resolve(`evals/${kind}/cases`);
    if (await exists(dir)) own.push({ kind, dir });
  }
  return own.length > 0 ? own : kinds.map((kind) => ({ kind, dir: getPackageFile(`evals/${kind}/cases`) }));
}

function buildOverridesLayer(pool: readonly { name: string }[], overrides: Record<string, string>): Layer {
  const entries = new Map<string, object>(pool.map((entry) => [entry.name, entry]));
  for (const [key, value] of Object.entries(overrides)) {
    const [name, field, more] = key.split(".");
    if (!name || !field || more)
      throw new InputError(
        `--reviewer-override takes PERSONA.FIELD=VALUE, such as security.model=opus, and not ${key}.`,
      );
    entries.set(name, { ...entries.get(name), name, [field]: value });
  }
  return { kind: "project", source: "--reviewer-override", values: { develop_reviewers: [...entries.values()] } };
}
