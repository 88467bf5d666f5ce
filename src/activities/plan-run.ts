import { access, constants } from "node:fs/promises";
import { modelAccess } from "../adapters/engines/index.js";
import { requirePrices } from "../adapters/engines/prices.js";
import type { Forge, PullRequest } from "../adapters/forges/forge.js";
import { checkForge } from "../adapters/forges/index.js";
import { projectLayer, prTemplate, repoInstructions, usesLfs } from "../adapters/git/base-commit.js";
import { Checkout } from "../adapters/git/checkout.js";
import { CommitFiles } from "../adapters/git/commit-files.js";
import { findBase, reachRemote } from "../adapters/remote.js";
import { chooseSandbox } from "../adapters/sandboxes/choose.js";
import type { Environment } from "../domain/environment.js";
import { InputError } from "../domain/errors.js";
import { type DraftGate, draftGate, requireJudge, settleChecks } from "../domain/gate/check-set.js";
import { detect } from "../domain/gate/ecosystems/index.js";
import { branchOf, runIdOf, settingsDigest } from "../domain/identity.js";
import { prMarker } from "../domain/pr/text.js";
import { agentsOf, type Plan, RUN_FORMAT, type StoryRequest, toolsOf } from "../domain/run/plan.js";
import { resolveSettings } from "../domain/settings/resolve.js";
import { resolveTeam } from "../domain/settings/team.js";
import type { Host } from "./host.js";

export interface Planned {
  /** Its checks are the likeliest ones, until the sandbox has been asked about `gate`. */
  plan: Plan;
  gate: DraftGate;
  /** The story's PR, from a run whose directory is gone. */
  deliveredAs?: PullRequest | undefined;
}

/** Fixes a new run's rules, and checks everything it will need that can be checked without a sandbox. */
export async function planRun(
  host: Host,
  request: StoryRequest,
  firstOrdinal: number,
  env: Environment,
): Promise<Planned> {
  const checkout = await Checkout.find(request.repo, env);
  const commonDir = await checkout.commonDir();
  await access(commonDir, constants.W_OK).catch(() => {
    throw new InputError(
      `Cannot write to ${commonDir}, where the branch is kept. Run as its owner, or on a clone of your own.`,
    );
  });

  // These two settings decide which commit the project's settings are read from, so the project cannot hold them.
  const { baseBranch, openPr } = resolveSettings(request.layers).settings;
  const remote = await reachRemote(checkout, env, { openPr });
  const { origin, forge, ref: forgeRef } = remote;
  if (forgeRef && forge) await checkForge(forgeRef, forge);
  const { branches, ...base } = await host.locks.hold(commonDir, () => findBase(checkout, remote, baseBranch));
  await origin?.fillPartialClone(base.sha);

  const files = await CommitFiles.of(checkout.git, base.sha);
  const project = await projectLayer(files, checkout);
  const resolved = resolveSettings([...request.layers, project]);
  const { settings } = resolved;
  const team = resolveTeam(settings, resolved.origins);
  const gate = draftGate(resolved, await detect(files));
  const { notices } = gate;
  // What is absent whatever the sandbox holds is refused before one starts.
  const { checks } = settleChecks(gate.checks, () => true);
  requireJudge({ ...team, checks });
  requirePrices(agentsOf(team), settings);
  if (settings.briefReview && request.story.metadata.prd) {
    throw new InputError(
      "develop_brief_review holds a story that has prd metadata until its brief is reviewed, and run does not review briefs. Set develop_brief_review: false on the story.",
    );
  }
  for (const tool of toolsOf(team)) await modelAccess(tool, env);
  const sandbox = await chooseSandbox(settings, env);
  const lfs = await usesLfs(files, checkout, env);

  const isTaken = async (branch: string) =>
    branches.has(branch) || (await checkout.commitOf(`refs/heads/${branch}`)) !== undefined;
  const { deliveredAs, ...name } = await nameRun(request, firstOrdinal, {
    prefix: settings.branchPrefix ?? "",
    base: base.branch,
    forge,
    isTaken,
  });
  await checkRoomFor(name.branch, isTaken);
  if (forge && !deliveredAs) await origin?.checkPush(base.sha, name.branch);
  if (lfs) await origin?.fetchLfs(base.sha);

  if (checks.every(({ source }) => source === "built-in"))
    notices.push("No check was declared or detected, so the panel alone judges this change. Set develop_test_command.");
  if (origin && !forgeRef && openPr)
    notices.push(
      "origin is not on a known forge, so the run ends with a local branch. For Gitea set GITEA_URL; for GitHub Enterprise, GITHUB_API_URL.",
    );
  if (!(await checkout.hasIdentity()))
    notices.push("git has no user.name and user.email here, so commits are made as story-develop.");

  const plan: Plan = {
    format: RUN_FORMAT,
    taskId: request.taskId,
    ...name,
    startedAt: new Date().toISOString(),
    story: request.story,
    repo: checkout.path,
    base,
    lfs,
    submodules: files.submodules.map(({ path }) => path),
    instructions: await repoInstructions(files),
    prTemplate: await prTemplate(files),
    settings,
    settingsSource: project.source,
    requestDigest: settingsDigest(request.layers),
    ...team,
    setup: gate.setup,
    checks,
    sandbox,
    forge: forgeRef,
    notices: [...resolved.notices, ...notices],
  };
  return { plan, gate, deliveredAs };
}

interface Naming {
  prefix: string;
  base: string;
  forge: Forge | undefined;
  isTaken(branch: string): Promise<boolean>;
}

/**
 * The first ordinal whose branch is free. A PR on one of the branches passed over means that this host has lost its
 * record of the story, and the forge is then all that prevents a second PR.
 */
async function nameRun({ taskId, story }: StoryRequest, first: number, { prefix, base, forge, isTaken }: Naming) {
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
    if (!pr && !(await isTaken(name.branch))) return { ...name, deliveredAs: undefined };
  }
}

/** git cannot have both a branch `story` and a branch `story/x`. */
async function checkRoomFor(branch: string, isTaken: Naming["isTaken"]): Promise<void> {
  const parts = branch.split("/");
  for (let length = 1; length < parts.length; length++) {
    const parent = parts.slice(0, length).join("/");
    if (await isTaken(parent))
      throw new InputError(
        `The branch "${parent}" exists, so git cannot create "${branch}". Choose another develop_branch_prefix.`,
      );
  }
}
