import type { Forge } from "../forges/forge.js";
import type { Checkout } from "../git/checkout.js";
import type { Origin } from "../git/origin.js";
import { InputError } from "../lib/errors.js";

interface IntendedPush {
  branch: string;
  /** A commit that the branch will have. */
  sha: string;
  /** What a commit of the run would say. */
  message: string;
  /** Completes "or pass …". */
  otherwise: string;
}

/** Throws an `InputError` if git or the forge says that a run's branch could not be pushed. Nothing is sent. */
export async function checkPush(
  checkout: Checkout,
  { origin, forge }: { origin: Origin; forge: Forge },
  { branch, sha, message, otherwise }: IntendedPush,
): Promise<void> {
  await origin.checkPush(sha, branch, otherwise);
  // A dry run of a push meets none of the forge's rules.
  const [email, signed, head] = await Promise.all([
    checkout.email(),
    checkout.signsCommits(),
    forge.branchHead(branch, "head"),
  ]);
  const obstacle = await forge.pushObstacle({ branch, isNew: head === undefined, message, email, signed });
  if (!obstacle) return;
  throw new InputError(
    `Cannot push ${branch} to origin: ${obstacle}. Change that rule, or what it is about (develop_branch_prefix, develop_commit_message, git's identity or signing); or pass ${otherwise}.`,
  );
}
