import { reachForge, reachRemote } from "../forges/remote.js";
import { Checkout } from "../git/checkout.js";
import type { Environment } from "../lib/environment.js";
import { getPushedSha, requirePrJob } from "../pull-requests/rules/outcome.js";
import { buildPrTitle } from "../pull-requests/rules/subjects.js";
import { buildPrBody } from "../pull-requests/rules/text.js";
import type { DevelopStatus } from "../run/rules/endings.js";
import { openFindings } from "../run/rules/ledger.js";
import {
  computeCost,
  computeLedger,
  findCurrentStop,
  findDelivery,
  getHead,
  getLastRound,
  getPhase,
  listSteps,
  type RunRecord,
} from "../run/rules/record.js";

/** What `deliver` would do. */
export interface DeliveryPreview {
  dry_run: true;
  run_id: string;
  task_id: string;
  develop_status: DevelopStatus;
  branch: string;
  base: string;
  head_sha: string;
  /** `refused`: origin's branch has commits that the run has not. */
  push: "none" | "new branch" | "fast-forward" | "already pushed" | "refused";
  pr: "none" | "open" | "adopt";
  pr_url: string | null;
  open_findings: string[];
  title: string;
  body: string;
}

/** Asks origin and the forge, and changes neither. */
export async function previewDelivery(run: RunRecord, env: Environment): Promise<DeliveryPreview> {
  const { plan } = run;
  const status =
    findCurrentStop(run)?.status ?? (run.steps.findLast((step) => step.kind === "stop")?.status as DevelopStatus);
  const head = getHead(run);
  const checkout = await Checkout.find(plan.repo, env);
  const { origin, forge } = await reachRemote(checkout, env, { openPr: plan.settings.openPr, known: plan.forge });
  const found = await forge?.findPullRequest(plan.branch, plan.base.branch);
  const pr = found?.state === "closed" ? undefined : found;

  async function push(): Promise<DeliveryPreview["push"]> {
    if (!forge) return "none";
    const theirs = await origin?.readHead(plan.branch);
    if (!theirs) return "new branch";
    if (theirs === head) return "already pushed";
    return (await checkout.git.contains(head, theirs)) ? "fast-forward" : "refused";
  }
  return {
    dry_run: true,
    run_id: plan.runId,
    task_id: plan.taskId,
    develop_status: status,
    branch: plan.branch,
    base: plan.base.branch,
    head_sha: head,
    push: await push(),
    pr: pr ? "adopt" : forge ? "open" : "none",
    pr_url: pr?.url ?? null,
    open_findings: openFindings(computeLedger(run)).map(({ id }) => id),
    title: buildPrTitle(run),
    body: buildPrBody(run, status),
  };
}

/** Where `resume` would go on from, and within what. */
export interface ResumePreview {
  dry_run: true;
  run_id: string;
  task_id: string;
  branch: string;
  head_sha: string;
  rounds: number;
  max_rounds: number;
  cost_usd: number;
  max_cost_usd: number | null;
  open_pr: boolean;
}

export function previewResume(run: RunRecord): ResumePreview {
  const { runId, taskId, branch, settings, forge } = run.plan;
  return {
    dry_run: true,
    run_id: runId,
    task_id: taskId,
    branch,
    head_sha: getHead(run),
    rounds: getLastRound(run),
    max_rounds: settings.maxRounds,
    cost_usd: computeCost(run).usd,
    max_cost_usd: settings.maxCostUsd,
    open_pr: settings.openPr && forge !== null,
  };
}

/** What a converge run has that its PR has not. */
export interface PushPreview {
  run_id: string;
  pr_url: string;
  head_branch: string;
  develop_status: DevelopStatus | null;
  /** Where the run started, and where it has got to. */
  head_sha: string;
  tip_sha: string;
  commits: { round: number; sha: string; by: string }[];
  open_findings: string[];
  verdict: "fast-forward" | "already pushed" | "refused";
  message: string;
  /** It has a push or replies still to make. */
  unfinished: boolean;
}

export async function previewPush(run: RunRecord, env: Environment): Promise<PushPreview> {
  const { plan } = run;
  const { pr, head } = requirePrJob(plan);
  if (!pr) throw new Error(`Run ${plan.runId} has no PR.`);
  const [tip, phase] = [getHead(run), getPhase(run)];
  const checkout = await Checkout.find(plan.repo, env);
  const { origin, forge } = await reachForge(checkout, env, { known: plan.forge });

  async function judge(branch: string, number: number): Promise<[PushPreview["verdict"], string]> {
    if (!findCurrentStop(run)) return ["refused", "The run is still working."];
    if (tip === head) return ["refused", "The run made no commit."];
    const theirs = await origin.fetchCommit(`refs/heads/${branch}`);
    if (getPushedSha(run) || (theirs && (await checkout.git.contains(theirs, tip))))
      return ["already pushed", `${branch} has had these commits.`];
    const kept = `The commits are on ${plan.branch} in ${plan.repo}.`;
    if ((await forge.pullRequest(number))?.state !== "open") return ["refused", `The PR is no longer open. ${kept}`];
    if (theirs !== head) return ["refused", `${branch} has moved since the run began. ${kept}`];
    if (phase === "abandoned" || phase === "superseded") return ["refused", `The run was ${phase}. ${kept}`];
    return ["fast-forward", `${branch} is still where the run began.`];
  }
  const [verdict, message] = await judge(pr.branch, pr.number);
  return {
    run_id: plan.runId,
    pr_url: pr.url,
    head_branch: pr.branch,
    head_sha: head,
    tip_sha: tip,
    verdict,
    message,
    develop_status: findCurrentStop(run)?.status ?? null,
    commits: listSteps(run, "commit").flatMap(({ round, sha, by, changed }) => (changed ? { round, sha, by } : [])),
    open_findings: openFindings(computeLedger(run)).map(({ id }) => id),
    unfinished: phase === "waiting" || (phase === "delivered" && !findDelivery(run)?.pr),
  };
}
