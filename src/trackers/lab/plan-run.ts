import { resolveSettings } from "../../config/rules/resolve.js";
import { reachForge } from "../../forges/remote.js";
import { BranchNames } from "../../git/branch-names.js";
import { type Checkout, openWritableCheckout } from "../../git/checkout.js";
import type { Environment } from "../../lib/environment.js";
import { type Planned, readRules } from "../../planning/project-rules.js";
import { checkPush } from "../../pull-requests/check-push.js";
import { buildCommitMessage } from "../../pull-requests/rules/subjects.js";
import type { Host } from "../../run/context.js";
import { makeRunId } from "../../run/rules/identity.js";
import type { StoryRequest } from "../../run/rules/plan.js";
import { checkQueue } from "./offers.js";
import { openLabQueue } from "./open.js";
import { type Assignment, isSingleTurn, selectThread } from "./rules/assignment.js";
import { findBranchAgent, makeLabBranchName } from "./rules/labels.js";
import type { LabRef } from "./rules/ref.js";
import { listClaimants, splitAtClaim } from "./rules/thread.js";

type Tip = NonNullable<Assignment["from"]> & { at: number };

/**
 * Builds the plan of a run on a lab issue. Its rules come from the base, even if it continues another agent's branch.
 */
export async function planLabRun(
  host: Host,
  request: StoryRequest,
  { agent, number }: LabRef,
  ordinal: number,
  env: Environment,
): Promise<Planned> {
  const { taskId, story, layers } = request;
  const { checkout, commonDir } = await openWritableCheckout(request.repo, env);
  const { origin, ref, forge } = await reachForge(checkout, env, { onlyOrigin: true });
  const queue = openLabQueue(ref, env);
  const [thread, agents] = await queue.repo.explaining(async () => {
    await checkQueue(queue, agent);
    return [await queue.read(number), await queue.listAgents()] as const;
  });
  const { branches, ...base } = await host.locks.hold(commonDir, () =>
    origin.fetchBase(resolveSettings(layers).settings.baseBranch),
  );

  // Each agent's work on this issue that the base does not have yet.
  const tips: Tip[] = [];
  const spent = new Set<string>();
  for (const branch of [...branches].filter((each) => agents.includes(findBranchAgent(each, number) ?? ""))) {
    const sha = await origin.fetchCommit(`refs/heads/${branch}`);
    const fork = sha && (await checkout.git.ask(["merge-base", base.sha, sha]));
    if (!sha || !fork || fork === sha || (await forge.findPullRequest(branch, base.branch))?.state === "merged")
      spent.add(branch);
    else
      tips.push({
        branch,
        sha,
        at: Number(await checkout.git.line(["log", "-1", "--no-show-signature", "--format=%ct", sha])),
      });
  }
  const from = await findLatest(
    checkout,
    tips,
    [...listClaimants({ comments: splitAtClaim(thread).before }), ...agents],
    number,
  );
  const start = from?.sha ?? base.sha;

  // Pushes are never forced, so a name is skipped if its branch has diverged from the start commit or has been merged.
  async function isFree(branch: string): Promise<boolean> {
    const heads = [
      tips.find((tip) => tip.branch === branch)?.sha,
      await checkout.resolveCommit(`refs/heads/${branch}`),
    ];
    for (const head of heads) if (head && !(await checkout.git.contains(start, head))) return false;
    return !spent.has(branch) && (await forge.findPullRequest(branch, base.branch))?.state !== "merged";
  }
  const usual = makeLabBranchName(agent, thread);
  // The agent's existing branches come first, because the title may have changed since they were named.
  const own = tips
    .toSorted((a, b) => b.at - a.at)
    .flatMap(({ branch }) => (branch.startsWith(`${agent}/`) ? branch : []));
  const names = [...own, usual];
  let branch = names.shift() ?? usual;
  let suffix = 2;
  while (!(await isFree(branch))) branch = names.shift() ?? `${usual}-${suffix++}`;
  await new BranchNames(checkout, branches).checkRoomFor(branch);

  const lab = {
    agent,
    number,
    kind: thread.kind,
    others: agents.filter((each) => each !== agent),
    from: from ? { branch: from.branch, sha: from.sha } : null,
  };
  const fork = await checkout.git.line(["merge-base", base.sha, start]);
  for (const sha of new Set([base.sha, start])) await origin.fillPartialClone(sha);
  const { rules, gate } = await readRules(
    checkout,
    base.sha,
    { layers, kind: isSingleTurn(lab) ? "one-turn" : "story" },
    env,
  );
  if (rules.lfs) for (const sha of new Set([fork, start])) await origin.fetchLfs(sha);
  const name = { ordinal, runId: makeRunId(taskId, ordinal), branch, base: { branch: base.branch, sha: fork } };
  // There is no PR gate, because a watcher would push to the branch without a claim on the issue.
  const about = {
    taskId,
    story,
    forge: ref,
    prGate: false,
    kind: { name: "lab" as const, assignment: { ...lab, thread: selectThread(thread.comments) } },
  };
  const plan = { ...rules, ...name, ...about };
  const push = { branch, sha: start, message: buildCommitMessage(plan, 1), otherwise: "the issue to another agent" };
  await checkPush(checkout, { origin, forge }, push);
  return { plan, gate };
}

/** The branch to continue from: the newest one of the latest agent that has one, or a branch that is built on it. */
async function findLatest(
  { git }: Checkout,
  tips: readonly Tip[],
  agents: readonly string[],
  number: number,
): Promise<Tip | undefined> {
  const rank = ({ branch }: Tip) => agents.indexOf(findBranchAgent(branch, number) ?? "");
  let [latest, ...others] = tips.toSorted((a, b) => rank(a) - rank(b) || b.at - a.at);
  for (const tip of others)
    if (latest && tip.sha !== latest.sha && (await git.contains(tip.sha, latest.sha))) latest = tip;
  return latest;
}
