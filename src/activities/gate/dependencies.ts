import { join } from "node:path";
import { Layer } from "../../adapters/run-store/layers.js";
import { digest } from "../../domain/gate/result.js";
import { padded } from "../../domain/run/steps.js";
import type { Workplace } from "../host.js";
import { type BatchResult, runBatch } from "./commands.js";

const MANIFEST =
  /(?:^|\/)(?:package(?:-lock)?\.json|npm-shrinkwrap\.json|pnpm-(?:lock|workspace)\.yaml|\.npmrc|\.yarnrc(?:\.yml)?|[^/]+\.lock|pyproject\.toml|setup\.(?:py|cfg)|requirements[^/]*\.txt|go\.(?:mod|sum|work)|Cargo\.toml|Gemfile|composer\.json|pom\.xml|patches\/.+\.patch)$/;

/** What is kept of a detected setup. The rest, such as a `prepare` script's build, belongs to that commit's source. */
const INSTALLED = /(?:^|\/)(?:node_modules|\.venv|\.yarn|\.pnp\.[\w.]+|[^/]+\.egg-info)(?:\/|$)/;

export type Dependencies = { layer: Layer | undefined } | { failure: BatchResult };

/**
 * A commit's dependencies, installed once for each state of its manifests and lock files. Those of the base are
 * installed from the base commit and shared with other runs; any others ran an agent's code, and stay in this run.
 */
export async function dependenciesOf(place: Workplace, sha: string, round: number): Promise<Dependencies> {
  const { host, dir, plan, repo } = place;
  const { declared, commands } = plan.setup;
  if (commands.length === 0) return { layer: undefined };
  const [key, baseKey] = await Promise.all([keyOf(place, sha), keyOf(place, plan.base.sha)]);
  const shared = key === baseKey;
  const path = shared ? join(host.home.dependencies, digest([plan.repo]), key) : dir.file("dependencies", key);

  return host.locks.hold(path, async () => {
    let layer = await Layer.find(path);
    if (layer) return { layer };
    const result = await runBatch(place, {
      name: `round_${padded(round)}_setup_${key}`,
      on: shared ? plan.base.sha : sha,
      commands,
      layer: undefined,
      changed: [],
      services: false,
      timeoutSeconds: plan.settings.setupTimeout,
      async afterwards(copy) {
        const made = await repo.untrackedIn(copy.tree);
        layer = await Layer.capture(path, copy, declared ? made : made.filter((entry) => INSTALLED.test(entry)));
      },
    });
    return layer ? { layer } : { failure: result };
  });
}

/** The layer, or none if the setup fails. For agents, who can work without. */
export async function layerOf(place: Workplace, sha: string, round: number): Promise<Layer | undefined> {
  const dependencies = await dependenciesOf(place, sha, round);
  return "layer" in dependencies ? dependencies.layer : undefined;
}

async function keyOf(place: Workplace, sha: string): Promise<string> {
  const { setup, sandbox, settings } = place.plan;
  const named = new Set(
    setup.commands.flatMap(({ line }) => line.split(/[\s"'=;]+/).map((word) => word.replace(/^\.\//, ""))),
  );
  if (named.has("make")) named.add("Makefile");
  const inputs = (await place.host.filesOf(place, sha)).all.filter(
    ({ path }) => MANIFEST.test(path) || named.has(path),
  );
  const toolchain = sandbox.kind === "docker" ? sandbox.imageId : [place.env.PATH, process.version];
  return digest([setup, toolchain, settings.env, inputs]);
}
