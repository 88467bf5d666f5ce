import { join } from "node:path";
import { digest } from "../../lib/digest.js";
import { isUnder } from "../../lib/file-tree.js";
import type { RunContext } from "../../run/context.js";
import type { Plan } from "../../run/rules/plan.js";
import { padNumber } from "../../run/rules/steps.js";
import { ECOSYSTEMS } from "../ecosystems/index.js";
import { type BatchResult, runBatch } from "../run-commands.js";
import { DependencyLayer } from "./dependency-layer.js";

/** The manifests of package managers that have no ecosystem here, for which a project declares its own setup. */
const OTHER_MANIFEST = /(?:^|\/)(?:[^/]+\.lock|Gemfile|composer\.json)$/;
const MANIFESTS = [OTHER_MANIFEST, ...ECOSYSTEMS.map(({ manifest }) => manifest)];

const BUILD_OUTPUT = /(?:^|\/)(?:dist|_?build|out|lib|bin|target|\.next)$/;
const BUILD_COMMAND = /\b(?:build|compile|tsc)\b|pip3? install (?!.*(?:-e|--editable))(?:.* )?["']?\.(?![\w/])/;

type Dependencies = { layer: DependencyLayer | undefined; blocked?: string[] } | { failure: BatchResult };

/**
 * Installs a commit's dependencies, once for each state of its manifests and lock files. The base commit's are shared
 * with other runs from the same base branch only, because another branch may hold an agent's work. Any other install
 * has run an agent's code, so it stays in this run.
 */
export async function ensureDependencies(context: RunContext, sha: string, round: number): Promise<Dependencies> {
  const { dir, plan, repo } = context;
  if (plan.setup.commands.length === 0) return { layer: undefined };
  const [key, baseKey, tree, baseTree] = await Promise.all([
    computeLayerKey(context, sha),
    computeLayerKey(context, plan.base.sha),
    repo.resolveTree(sha),
    repo.resolveTree(plan.base.sha),
  ]);
  const base = await install(context, plan.base.sha, round, join(getSharedFolder(context), baseKey), baseTree);
  const canUseBase =
    key === baseKey && (tree === baseTree || !("layer" in base && buildsSource(plan, base.layer?.entries ?? [])));
  return canUseBase ? base : install(context, sha, round, dir.file("dependencies", key), tree);
}

/** Holds what the runs from one branch of a checkout share. */
export function getSharedFolder({ host, plan }: RunContext): string {
  return join(host.home.dependencies, digest([plan.repo, plan.base.branch]));
}

/** Whether the setup also builds the source, as a `prepare` script does. Its output then fits that exact tree only. */
export function buildsSource(plan: Plan, entries: readonly string[]): boolean {
  const { declared, commands } = plan.setup;
  if (!declared) return entries.some((entry) => !isOfKind(plan, "installed", entry));
  return entries.some((entry) => BUILD_OUTPUT.test(entry)) || commands.some(({ line }) => BUILD_COMMAND.test(line));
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
      name: `round_${padNumber(round)}_setup_${digest([tree, plan.setup], 8)}`,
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
        const made = (await repo.getWorkTree(copy.tree).listUntracked()).filter((entry) => !isProvided(entry));
        const kept = plan.setup.declared ? made : made.filter((entry) => !isOfKind(plan, "scratch", entry));
        layer = await DependencyLayer.capture(buildsSource(plan, kept) ? forThisTree : path, copy, kept);
      },
    });
    return layer ? { layer, blocked: result.blocked } : { failure: result };
  });
}

/** The installed dependencies, or undefined if the setup fails. This is for agents, which can work without them. */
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
    ({ path }) => MANIFESTS.some((manifest) => manifest.test(path)) || named.has(path),
  );
  const toolchain = sandbox.kind === "docker" ? sandbox.imageId : [context.env.PATH, process.version];
  return digest([setup, toolchain, context.toolchain, settings.env, context.sources.homeFiles, inputs]);
}
