import { reachForge } from "../../forges/remote.js";
import type { ForgeRef } from "../../forges/rules/ref.js";
import { Checkout } from "../../git/checkout.js";
import { describeLeakInRange } from "../../git/leaks.js";
import type { Origin } from "../../git/origin.js";
import type { Environment } from "../../lib/environment.js";
import { getErrorMessage, InputError } from "../../lib/errors.js";
import { listSecrets } from "../../lib/secrets.js";

interface LabPush {
  commit: string;
  branch: string;
  /** Commits that the server has already. */
  known: readonly string[];
  secrets: readonly string[];
  lfs: boolean;
}

/** Pushes a commit to an agent's branch, unless the new commits contain a credential. The push is never forced. */
export async function pushBranch(
  { git }: Checkout,
  origin: Origin,
  { commit, branch, known, secrets, lfs }: LabPush,
): Promise<void> {
  const leak = await describeLeakInRange(git, [commit, "--not", ...known], secrets);
  if (leak) throw new InputError(`${leak}, so the push is denied. Make the commits again without it.`);
  await origin.push(commit, branch, { lfs }).catch((error: unknown) => {
    if (!/non-fast-forward|fetch first/.test(getErrorMessage(error))) throw error;
    throw new InputError(
      `${branch} has commits that ${commit.slice(0, 10)} lacks, so the push is rejected, and it is never forced. Merge them first.`,
    );
  });
}

/** Pushes what a person or an agent has checked out. */
export async function pushHead(queue: ForgeRef, folder: string, branch: string, env: Environment): Promise<string> {
  const checkout = await Checkout.find(folder, env).catch((error: unknown) => {
    throw new InputError(getErrorMessage(error).replace("--repo", "--checkout"));
  });
  const foreign = new InputError(
    `The origin of ${checkout.path} is not ${queue.owner}/${queue.repo}. Push from a clone of that.`,
  );
  const { origin, ref } = await reachForge(checkout, env, { onlyOrigin: true }).catch(() => Promise.reject(foreign));
  const identify = ({ apiUrl, owner, repo }: ForgeRef) => `${apiUrl} ${owner}/${repo}`.toLowerCase();
  if (identify(ref) !== identify(queue)) throw foreign;
  const commit = await checkout.resolveCommit("HEAD");
  if (!commit) throw new InputError(`${checkout.path} has no commit to push.`);
  const lfs = !!(await checkout.git.ask(["grep", "-l", "filter=lfs", commit, "--", "*.gitattributes"]));
  await pushBranch(checkout, origin, { commit, branch, known: ["--remotes=origin"], secrets: listSecrets(env), lfs });
  return commit;
}
