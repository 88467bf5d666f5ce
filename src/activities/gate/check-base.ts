import { join } from "node:path";
import { writableCheckout } from "../../adapters/git/checkout.js";
import { toJson } from "../../adapters/host/files.js";
import { replaceFile } from "../../adapters/host/replace-file.js";
import { findBase, reachRemote } from "../../adapters/remote.js";
import { TaskDir } from "../../adapters/run-store/task-dir.js";
import type { Tool } from "../../domain/agents.js";
import { BASE_REPORT, type BaseReport } from "../../domain/gate/base-report.js";
import { lastLines } from "../../domain/gate/base-verdict.js";
import { describeCommand } from "../../domain/gate/checks.js";
import { describeBaseRun } from "../../domain/gate/tests/compare.js";
import { runIdOf } from "../../domain/identity.js";
import { describeBlocked } from "../../domain/network/allowlist.js";
import { resolveSettings } from "../../domain/settings/resolve.js";
import { describeToolchain } from "../../domain/toolchains/toolchain.js";
import type { Refusal, TaskRef } from "../../workflows/contract.js";
import { createRepo, createRun, probeSandboxOf } from "../create-run.js";
import type { Host, Workplace } from "../host.js";
import { refusalFor } from "../refusal.js";
import { readRules } from "../rules.js";
import type { BaseProblem } from "./base-checks.js";
import { runOnBase } from "./command-check.js";
import { preflight } from "./preflight.js";

/** For `doctor` and a dry run: prepares a run that has no agent, and writes down how the checks fare on its base. */
export async function checkBase(host: Host, task: TaskRef, agentTools: readonly Tool[] = []): Promise<Refusal | null> {
  const taskDir = new TaskDir(task.taskDir);
  const env = await host.credentials.environmentOf(task.taskId);
  try {
    const { repo, story, layers } = await taskDir.readRequest();
    const { checkout } = await writableCheckout(repo, env);
    const remote = await reachRemote(checkout, env, { openPr: false });
    const { branch, sha } = await findBase(checkout, remote, resolveSettings(layers).settings.baseBranch);
    await remote.origin?.fillPartialClone(sha);
    const { rules, gate } = await readRules(checkout, sha, { layers, kind: "merge-gate" }, env);
    if (rules.lfs) await remote.origin?.fetchLfs(sha);
    const names = { taskId: task.taskId, runId: runIdOf(task.taskId, 1), ordinal: 1, branch: task.taskId };
    const plan = { ...rules, ...names, story, base: { branch, sha }, forge: null, job: null };
    await createRun({ host, taskDir, env }, plan, async (unprepared) => {
      await createRepo(unprepared);
      await probeSandboxOf(unprepared, agentTools);
      const { place, problems } = await preflight(unprepared, gate);
      await replaceFile(join(taskDir.path, BASE_REPORT), toJson(await reportOn(place, problems)));
    });
    return null;
  } catch (error) {
    return refusalFor(error, env);
  }
}

async function reportOn(place: Workplace, problems: readonly BaseProblem[]): Promise<BaseReport> {
  const { checks, skippedChecks, notices } = place.plan;
  const tools = describeToolchain(place.toolchain);
  const report: BaseReport = { tools, checks: [], skipped: skippedChecks, notices: [...notices] };
  for (const check of checks) {
    const { runs = [], tail = "", blocked = [] } = (await runOnBase(place, check)) ?? {};
    if (blocked.length > 0) report.notices.push(`During ${check.name}: ${describeBlocked(blocked)}`);
    const passed = runs.every(({ outcome }) => outcome === "passed");
    const problem = problems.find((each) => each.check === check.name);
    report.checks.push({
      name: check.name,
      commands: check.commands.map(describeCommand).join("; "),
      passed,
      result: describeBaseRun(runs),
      problem: problem?.message ?? null,
      output: passed ? "" : (problem?.output ?? lastLines(tail)),
    });
  }
  return report;
}
