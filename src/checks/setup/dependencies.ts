import { join } from "node:path";
import { digest } from "../../lib/digest.js";
import { isUnder } from "../../lib/file-tree.js";
import type { RunContext } from "../../run/context.js";
import type { Plan } from "../../run/rules/plan.js";
import { padded } from "../../run/rules/steps.js";
import { ECOSYSTEMS } from "../ecosystems/index.js";
import { type BatchResult, runBatch } from "../run-commands.js";
import { DependencyLayer } from "./dependency-layer.js";

const MANIFEST =
  /(?:^|\/)(?:package(?:-lock)?\.json|npm-shrinkwrap\.json|pnpm-(?:lock|workspace)\.yaml|\.npmrc|\.yarnrc(?:\.yml)?|[^/]+\.lock|pyproject\.toml|setup\.(?:py|cfg)|requirements(?:[^/]*|\/[^/]+)\.(?:txt|in)|[^/]+\.prisma|go\.(?:mod|sum|work)|Cargo\.toml|Gemfile|composer\.json|pom\.xml|[^/]+\.gradle(?:\.kts)?|gradle\.properties|libs\.versions\.toml|bun\.lockb|tox\.ini|patches\/.+\.patch)$/;

const BUILT = /(?:^|\/)(?:dist|_?build|out|lib|bin|target|\.next)$/;
const BUILDING = /\b(?:build|compile|tsc)\b|pip3? install (?!.*(?:-e|--editable))(?:.* )?["']?\.(?![\w/])/;

export type Dependencies = { layer: DependencyLayer | undefined; blocked?: string[] } | { failure: BatchResult };

/**
 * A commit's dependencies, installed once for each state of its manifests and lock files. Those of the base are
 * installed from the base commit and shared with other runs from the same branch, since another may hold an agent's
 * work. Any others ran an agent's code, and stay in this run.
 */
export async function ensureDependencies(context: RunContext, sha: string, round: number): Promise<Dependencies> {
  const { host, dir, plan, repo } = context;
  if (plan.setup.commands.length === 0) return { layer: undefined };
  const [key, baseKey, tree, baseTree] = await Promise.all([
    computeLayerKey(context, sha),
    computeLayerKey(context, plan.base.sha),
    repo.resolveTree(sha),
    repo.resolveTree(plan.base.sha),
  ]);
  const base = await install(
    context,
    plan.base.sha,
    round,
    join(host.home.dependencies, digest([plan.repo, plan.base.branch]), baseKey),
    baseTree,
  );
  const fits = key === baseKey && (tree === baseTree || !("layer" in base && builds(plan, base.layer?.entries ?? [])));
  return fits ? base : install(context, sha, round, dir.file("dependencies", key), tree);
}

/** A setup that also builds the source, as a `prepare` script does, leaves something that is good for that source only. */
function builds(plan: Plan, entries: readonly string[]): boolean {
  const { declared, commands } = plan.setup;
  if (!declared) return entries.some((entry) => !isOfKind(plan, "installed", entry));
  return entries.some((entry) => BUILT.test(entry)) || commands.some(({ line }) => BUILDING.test(line));
}

function isOfKind({ needs }: Plan, kind: "installed" | "scratch", entry: string): boolean {
  return ECOSYSTEMS.some((each) => needs.ecosystems.includes(each.name) && each[kind]?.test(entry));
}

function install(context: RunContext, sha: string, round: number, path: string, tree: string): Promise<Dependencies> {
  const { host, plan, repo } = context;
  const forThisTree = `${path}-${tree}`;
  return host.locks.hold(path, async () => {
    let layer = (await DependencyLayer.find(path)) ?? (await DependencyLayer.find(forThisTree));
    if (layer) return { layer };
    const result = await runBatch(context, {
      name: `round_${padded(round)}_setup_${digest([tree, plan.setup], 8)}`,
      on: sha,
      commands: plan.setup.commands,
      // Nobody can answer a prompt.
      env: { CI: "true" },
      // Many a setup installs git hooks, and fails if it cannot.
      scratchGitDir: true,
      timeoutSeconds: plan.settings.setupTimeout,
      async afterwards(copy) {
        const isProvided = (entry: string) =>
          [...plan.settings.copyFiles, ...plan.submodules].some((path) => isUnder(path, entry));
        const made = (await repo.untrackedIn(copy.tree)).filter((entry) => !isProvided(entry));
        const kept = plan.setup.declared ? made : made.filter((entry) => !isOfKind(plan, "scratch", entry));
        layer = await DependencyLayer.capture(builds(plan, kept) ? forThisTree : path, copy, kept);
      },
    });
    return layer ? { layer, blocked: result.blocked } : { failure: result };
  });
}

/** The layer, or none if the setup fails. For agents, who can work without. */
export async function findLayer(context: RunContext, sha: string, round: number): Promise<DependencyLayer | undefined> {
  const dependencies = await ensureDependencies(context, sha, round);
  return "layer" in dependencies ? dependencies.layer : undefined;
}

async function computeLayerKey(context: RunContext, sha: string): Promise<string> {
  const { setup, sandbox, settings } = context.plan;
  const named = new Set(
    setup.commands.flatMap(({ line }) => line.split(/[\s"'=;]+/).map((word) => word.replace(/^\.\//, ""))),
  );
  if (named.has("make")) named.add("Makefile");
  const inputs = (await context.host.readCommitFiles(context, sha)).all.filter(
    ({ path }) => MANIFEST.test(path) || named.has(path),
  );
  const toolchain = sandbox.kind === "docker" ? sandbox.imageId : [context.env.PATH, process.version];
  return digest([setup, toolchain, context.toolchain, settings.env, context.sources.homeFiles, inputs]);
}
