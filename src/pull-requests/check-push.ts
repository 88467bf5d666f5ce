import type { Forge } from "../forges/forge.js";
import type { Checkout } from "../git/checkout.js";
import type { Origin } from "../git/origin.js";
import { InputError } from "../lib/errors.js";

interface IntendedPush {
  branch: string;
  /** A commit that will be on the branch. */
  sha: string;
  /** The message that the run's commits will have. */
  message: string;
  /** The way around a refusal. It completes the error message's "or pass …". */
  otherwise: string;
}

/** Throws an `InputError` if git or the forge would refuse a push of the run's branch. It pushes nothing. */
export async function checkPush(
  checkout: Checkout,
  { origin, forge }: { origin: Origin; forge: Forge },
  { branch, sha, message, otherwise }: IntendedPush,
): Promise<void> {
  await origin.checkPush(sha, branch, otherwise);
  // The forge does not apply its own rules to a dry run, so they are checked separately.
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
