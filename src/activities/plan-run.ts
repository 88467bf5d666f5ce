import { isIssueOf } from "../adapters/forges/detect.js";
import type { Forge, PullRequest } from "../adapters/forges/forge.js";
import { checkForge } from "../adapters/forges/index.js";
import { BranchNames } from "../adapters/git/branch-names.js";
import { writableCheckout } from "../adapters/git/checkout.js";
import { findBase, reachRemote, UNKNOWN_FORGE } from "../adapters/remote.js";
import { briefFor } from "../domain/brief.js";
import { parseIssueUrl } from "../domain/dispatch/ref.js";
import type { Environment } from "../domain/environment.js";
import { InputError } from "../domain/errors.js";
import { branchOf, runIdOf } from "../domain/identity.js";
import { prMarker } from "../domain/pr/text.js";
import type { ForgeRef, StoryRequest } from "../domain/run/plan.js";
import { resolveSettings } from "../domain/settings/resolve.js";
import type { Host } from "./host.js";
import { type Planned, readRules } from "./rules.js";

/** Fixes the rules of a story's run. `deliveredAs` is the story's PR, from a run whose directory is gone. */
export async function planRun(
  host: Host,
  request: StoryRequest,
  firstOrdinal: number,
  env: Environment,
): Promise<Planned & { deliveredAs: PullRequest | undefined }> {
  const { taskId, story, layers, mode, idempotencyKey } = request;
  const { checkout, commonDir } = await writableCheckout(request.repo, env);
  // These two settings decide which commit the project's settings are read from, so the project cannot hold them.
  const { baseBranch, openPr } = resolveSettings(layers).settings;
  const remote = await reachRemote(checkout, env, { openPr });
  const { origin, forge, ref: forgeRef } = remote;
  if (forgeRef && forge) await checkForge(forgeRef, forge);
  const { branches, ...base } = await host.locks.hold(commonDir, () => findBase(checkout, remote, baseBranch));
  await origin?.fillPartialClone(base.sha);

  const { rules, gate } = await readRules(checkout, base.sha, { layers, kind: mode }, env);
  const since = request.deltaFrom && (await checkout.commitOf(request.deltaFrom));
  if (request.deltaFrom && !(since && (await checkout.git.contains(base.sha, since))))
    throw new InputError(`--delta-from ${request.deltaFrom} is not a commit in the history of ${base.branch}.`);
  const brief =
    mode === "brief-review" ? { since: since || null, passFacts: false } : briefFor(story, rules.settings, base.sha);
  const taken = new BranchNames(checkout, branches);
  const naming = { prefix: rules.settings.branchPrefix ?? "", base: base.branch, forge, taken };
  const { deliveredAs, ...name } = await nameRun(request, firstOrdinal, naming);
  await taken.checkRoomFor(name.branch);
  if (forge && !deliveredAs) await origin?.checkPush(base.sha, name.branch, "--no-pr");
  if (rules.lfs) await origin?.fetchLfs(base.sha);

  if (origin && !forgeRef && openPr) rules.notices.push(UNKNOWN_FORGE);
  const about = { taskId, story, mode, idempotencyKey, brief, issue: ownIssue(request, forgeRef) };
  return { plan: { ...rules, ...name, ...about, base, forge: forgeRef, job: null }, gate, deliveredAs };
}

/** A story may stand for an issue of another repository, and that is not its PR's to close. */
function ownIssue({ tracker, story }: StoryRequest, forge: ForgeRef | null): number | null {
  if (tracker?.kind === "issue") return tracker.number;
  const named = parseIssueUrl(String(story.metadata.github_issue_url));
  return named && forge && isIssueOf(named, forge) ? named.number : null;
}

interface Naming {
  prefix: string;
  base: string;
  forge: Forge | undefined;
  taken: BranchNames;
}

/**
 * The first ordinal whose branch is free. A PR on one of the branches passed over means that this host has lost its
 * record of the story, and the forge is then all that prevents a second PR.
 */
async function nameRun({ taskId, story }: StoryRequest, first: number, { prefix, base, forge, taken }: Naming) {
  for (let ordinal = first; ; ordinal++) {
    const runId = runIdOf(taskId, ordinal);
    const name = { ordinal, runId, branch: branchOf(prefix, story.title, runId) };
    const pr = await forge?.findPullRequest(name.branch, base);
    if (pr && pr.state !== "closed" && first === 1) {
      if (pr.body.startsWith(prMarker(story, "approved"))) return { ...name, deliveredAs: pr };
      if (pr.state === "open")
        throw new InputError(
          `This story already has an open PR, ${pr.url}, from a run that this host has no record of. Close it to develop the story again.`,
        );
    }
    if (!pr && !(await taken.has(name.branch))) return { ...name, deliveredAs: undefined };
  }
}
