import { join } from "node:path";
import { reachForge } from "../forges/remote.js";
import { Checkout } from "../git/checkout.js";
import type { Environment } from "../lib/environment.js";
import type { Host } from "../run/context.js";
import { CANCELLED } from "../run/rules/endings.js";
import { findCurrentStop, findDelivery, getPhase, type RunRecord } from "../run/rules/record.js";
import { TaskDir } from "../run/store/task-dir.js";

/** Why the last run keeps another from starting, or undefined if it does not. Another would repeat its paid work. */
export async function findReasonToSkip(host: Host, taskId: string, env: Environment): Promise<string | undefined> {
  const taskDir = new TaskDir(join(host.home.runs, taskId));
  if (await taskDir.isPreparing()) return "The last run is still being prepared.";
  // A run that has been pruned may still have an open PR.
  const runs = await Promise.all((await taskDir.runIds()).map((runId) => taskDir.run(runId).read()));
  const run = runs.sort((a, b) => a.plan.ordinal - b.plan.ordinal).at(-1);
  if (!run || getPhase(run) === "abandoned") return undefined;
  const { runId } = run.plan;
  const stop = findCurrentStop(run);
  if (!stop) return `Run ${runId} is still working.`;
  if (getPhase(run) === "waiting" && stop.summary !== CANCELLED) return `Run ${runId} is waiting for your decision.`;
  if (getPhase(run) !== "delivered" || stop.status === "unchanged") return undefined;
  return findUnmergedWork(host, run, env);
}

async function findUnmergedWork(host: Host, run: RunRecord, env: Environment): Promise<string | undefined> {
  const { repo, branch, base, forge: known } = run.plan;
  const checkout = new Checkout(repo, env);
  const pr = findDelivery(run)?.pr;
  if (pr) {
    const { forge } = await reachForge(checkout, env, { http: host.forgeHttp, known });
    return (await forge.pullRequest(pr.number))?.state === "open" ? `${pr.url} is still open.` : undefined;
  }
  const head = await checkout.resolveCommit(`refs/heads/${branch}`);
  const tip = await checkout.resolveCommit(`refs/heads/${base.branch}`);
  const isMerged = head && tip && (await checkout.git.contains(tip, head));
  return head && !isMerged ? `The branch ${branch} has been neither merged nor deleted.` : undefined;
}
