import { join } from "node:path";
import { reachRemote } from "../forges/remote.js";
import type { Checkout } from "../git/checkout.js";
import { removeTree } from "../host/trees.js";
import type { Environment } from "../lib/environment.js";
import { getErrorMessage } from "../lib/errors.js";
import { clip } from "../lib/text.js";
import { parseGitAddress } from "../sandbox/rules/git-dependencies.js";

/** Clones a repository that the base commit names, with the operator's ssh, credential helpers and forge token. */
export async function cloneBare(checkout: Checkout, url: string, target: string, env: Environment): Promise<void> {
  const { origin } = await reachRemote(checkout, env, { openPr: false });
  await removeTree(target);
  // With this, git refuses local paths and helper programs unless the operator's config allows them, as it does for a
  // submodule.
  const git = (origin ?? checkout).git.with({ GIT_PROTOCOL_FROM_USER: "0" });
  await git.runRemote(["clone", "--bare", "--progress", "--template=", "--", url, target]);
}

/**
 * Clones git dependencies into `folder`, so that no credential has to enter a sandbox. Returns a message for each that
 * failed.
 */
export async function fetchGitDependencies(
  checkout: Checkout,
  urls: readonly string[],
  folder: string,
  env: Environment,
): Promise<string[]> {
  const problems: string[] = [];
  for (const { url, host, path } of urls.flatMap((each) => parseGitAddress(each) ?? [])) {
    const target = join(folder, host, `${path}.git`);
    try {
      await cloneBare(checkout, url, target, env).catch((error: unknown) => {
        // Lock files use ssh addresses for public repositories too, so try https when ssh fails.
        if (url.startsWith("http") || host.includes(":")) throw error;
        return cloneBare(checkout, `https://${host}/${path}.git`, target, env);
      });
    } catch (error) {
      problems.push(
        `The git dependency ${url} could not be fetched: ${clip(getErrorMessage(error), 300)}. Check that "git clone" of it works without a prompt.`,
      );
    }
  }
  return problems;
}
