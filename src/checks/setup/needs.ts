import type { Environment } from "../../lib/environment.js";
import type { Tree } from "../../lib/file-tree.js";
import { readPrivateModules } from "../../registries/go.js";
import { readProjectNpmrc } from "../../registries/npm.js";
import { findGitDependencies } from "../../sandbox/rules/git-dependencies.js";
import type { Needs } from "../../sandbox/rules/needs.js";
import { ecosystemsIn } from "../ecosystems/index.js";

/** What a commit says about where its packages come from. */
export async function readNeeds(tree: Tree, env: Environment): Promise<Needs> {
  const { ecosystems, hosts } = ecosystemsIn(tree);
  const gitDependencies = await findGitDependencies(tree, await readPrivateModules(env));
  // Node's package managers download a public repository on GitHub as an archive.
  const archives = ecosystems.includes("Node") && gitDependencies.some((url) => url.includes("github.com"));
  return {
    ecosystems,
    hosts: archives ? [...hosts, "codeload.github.com"] : hosts,
    npmrc: await readProjectNpmrc(tree),
    gitDependencies,
  };
}
