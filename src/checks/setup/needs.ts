import type { Environment } from "../../lib/environment.js";
import type { Tree } from "../../lib/file-tree.js";
import { readPrivateModules } from "../../registries/go.js";
import { readProjectNpmrc } from "../../registries/npm.js";
import { findGitDependencies } from "../../sandbox/rules/git-dependencies.js";
import type { Needs } from "../../sandbox/rules/needs.js";
import { detectEcosystems, ECOSYSTEMS } from "../ecosystems/index.js";

/** What a commit says about where its packages come from. */
export async function readNeeds(tree: Tree, env: Environment): Promise<Needs> {
  const { ecosystems, hosts } = detectEcosystems(tree);
  const gitDependencies = await findGitDependencies(tree, await readPrivateModules(env));
  const usesGitHub = gitDependencies.some((url) => url.includes("github.com"));
  const archiveHosts = ECOSYSTEMS.filter(({ name }) => usesGitHub && ecosystems.includes(name)).flatMap(
    ({ gitHubArchiveHost }) => gitHubArchiveHost ?? [],
  );
  return {
    ecosystems,
    hosts: [...hosts, ...archiveHosts],
    npmrc: await readProjectNpmrc(tree),
    gitDependencies,
  };
}
