import { Checkout } from "../adapters/git/checkout.js";
import { reachRemote } from "../adapters/remote.js";
import type { Environment } from "../domain/environment.js";
import { openFindings } from "../domain/ledger.js";
import { prBody, prTitle } from "../domain/pr/text.js";
import type { DevelopStatus } from "../domain/run/endings.js";
import { costOf, currentStop, headAt, lastRound, ledgerAt, type RunRecord } from "../domain/run/record.js";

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
    currentStop(run)?.status ?? (run.steps.findLast((step) => step.kind === "stop")?.status as DevelopStatus);
  const head = headAt(run);
  const checkout = await Checkout.find(plan.repo, env);
  const { origin, forge } = await reachRemote(checkout, env, { openPr: plan.settings.openPr, known: plan.forge });
  const found = await forge?.findPullRequest(plan.branch, plan.base.branch);
  const pr = found?.state === "closed" ? undefined : found;

  async function push(): Promise<DeliveryPreview["push"]> {
    if (!forge) return "none";
    const theirs = await origin?.headOf(plan.branch);
    if (!theirs) return "new branch";
    if (theirs === head) return "already pushed";
    return (await checkout.git.ask(["merge-base", theirs, head])) === theirs ? "fast-forward" : "refused";
  }
  return {
    dry_run: true,
    ...{ run_id: plan.runId, task_id: plan.taskId, develop_status: status },
    ...{ branch: plan.branch, base: plan.base.branch, head_sha: head },
    push: await push(),
    pr: pr ? "adopt" : forge ? "open" : "none",
    pr_url: pr?.url ?? null,
    open_findings: openFindings(ledgerAt(run)).map(({ id }) => id),
    title: prTitle(plan),
    body: prBody(run, status),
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
    ...{ run_id: runId, task_id: taskId, branch, head_sha: headAt(run) },
    ...{ rounds: lastRound(run), max_rounds: settings.maxRounds },
    ...{ cost_usd: costOf(run).usd, max_cost_usd: settings.maxCostUsd },
    open_pr: settings.openPr && forge !== null,
  };
}
