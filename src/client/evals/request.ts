import { resolve } from "node:path";
import type { z } from "zod";
import { readHostConfig } from "../../config/host-file.js";
import type { Layer } from "../../config/rules/layer.js";
import { parseOrSay, resolveSettings } from "../../config/rules/resolve.js";
import { ceiling } from "../../config/rules/shapes.js";
import { atMost, choice, count } from "../../config/rules/values.js";
import { DEFAULT_TOOL, TOOLS, type Tool } from "../../engines/rules/agents.js";
import { defaultCasesDir } from "../../evals/cases.js";
import { CASE_KINDS, type CaseKind } from "../../evals/rules/case.js";
import { EVAL_FORMAT, type EvalKind, type EvalRequest, type Limits } from "../../evals/rules/plan.js";
import { exists } from "../../host/files.js";
import type { Environment } from "../../lib/environment.js";
import { InputError } from "../../lib/errors.js";
import { flagsLayer, type SettingsOptions } from "../request.js";

export interface LimitOptions {
  concurrency?: number | undefined;
  /** Over the whole eval. */
  maxCostUsd?: number | undefined;
  bar?: number | undefined;
  maxKnownGoodBlockRate?: number | undefined;
  maxOverSuppression?: number | undefined;
}

export interface JudgeOptions {
  /** False matches findings by file and keyword. */
  judge?: boolean | undefined;
  judgeTool?: Tool | undefined;
  judgeModel?: string | undefined;
}

export interface EvalOptions extends SettingsOptions, LimitOptions, JudgeOptions {
  /** The names of their folders. By default, all. */
  cases?: string[] | undefined;
  casesDir?: string | undefined;
  /** In place of the repo that a case names. */
  repo?: string | undefined;
  /** Samples of each variant. */
  k?: number | undefined;
  /** By `PERSONA.FIELD`. */
  reviewerOverrides?: Record<string, string> | undefined;
  reportDir?: string | undefined;
}

export const DEFAULT_LIMITS: Limits = {
  concurrency: 4,
  maxCostUsd: null,
  bar: 0.8,
  maxKnownGoodBlockRate: null,
  maxOverSuppression: 0,
};

export function flagged<T>(flag: string, schema: z.ZodType<T>, value: unknown, fallback: T): T {
  return value === undefined ? fallback : parseOrSay(schema, value, [flag], "the command line");
}

export function resolveLimits(options: LimitOptions, otherwise = DEFAULT_LIMITS): Limits {
  return {
    concurrency: flagged("--concurrency", count(1, 64), options.concurrency, otherwise.concurrency),
    maxCostUsd: flagged("--max-cost-usd", ceiling, options.maxCostUsd, otherwise.maxCostUsd),
    bar: flagged("--bar", atMost(1), options.bar, otherwise.bar),
    maxKnownGoodBlockRate: flagged(
      "--max-known-good-block-rate",
      atMost(1).nullable(),
      options.maxKnownGoodBlockRate,
      otherwise.maxKnownGoodBlockRate,
    ),
    maxOverSuppression: flagged(
      "--max-over-suppression",
      atMost(1),
      options.maxOverSuppression,
      otherwise.maxOverSuppression,
    ),
  };
}

export async function buildEvalRequest(
  kind: EvalKind,
  options: EvalOptions,
  env: Environment,
  kinds: readonly CaseKind[] = [],
): Promise<EvalRequest> {
  const { maxCostUsd, ...given } = options.settings ?? {};
  const layers = [flagsLayer(given), await readHostConfig(options.config, env)];
  const { settings } = resolveSettings(layers);
  if (options.reviewerOverrides) layers.unshift(overridden(settings.reviewerPool, options.reviewerOverrides));
  resolveSettings(layers);
  const hasJudge = (kind === "review" || kind === "rescore") && options.judge !== false;
  const tool = flagged("--judge-tool", choice(TOOLS), options.judgeTool, settings.onlyTool ?? DEFAULT_TOOL);
  return {
    format: EVAL_FORMAT,
    kind,
    layers,
    only: options.cases ?? [],
    repo: options.repo === undefined ? null : resolve(options.repo),
    sources: await findCaseSources(
      CASE_KINDS.filter((each) => each === kind || kinds.includes(each)),
      options.casesDir,
    ),
    k: flagged("-k", count(1, 1000), options.k, 5),
    reviewers: given.reviewers ? settings.reviewers : null,
    profile: given.profile ? settings.profile : null,
    judge: hasJudge ? { tool, model: options.judgeModel ?? null } : null,
    limits: resolveLimits({ ...options, maxCostUsd: options.maxCostUsd ?? maxCostUsd ?? undefined }),
  };
}

/** Of several kinds, the working folder's own cases are taken if it has any. */
async function findCaseSources(kinds: readonly CaseKind[], given: string | undefined): Promise<EvalRequest["sources"]> {
  if (given !== undefined) return kinds.slice(0, 1).map((kind) => ({ kind, dir: resolve(given) }));
  const sources = await Promise.all(
    kinds.map(async (kind) => ({ kind, dir: await defaultCasesDir(kind), own: await exists(`evals/${kind}/cases`) })),
  );
  return sources.flatMap(({ kind, dir, own }) => (own || !sources.some((each) => each.own) ? { kind, dir } : []));
}

function overridden(pool: readonly { name: string }[], overrides: Record<string, string>): Layer {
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
